"""The saved positions of `next`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from llmhist.store import durable, state


class Position(msgspec.Struct, omit_defaults=True):
    id: int = 0
    index: int = 0
    """In a read-only session, whose ids need not rise, how many messages have been given."""
    mark: int | None = None
    """A checksum of the last message given, to tell it from one that has taken its place. Release 1.0 kept none."""
    length: int = 0
    """Of that message's response, which may since have grown."""
    earlier: int = 0
    """In a read-only session, a checksum of all the messages before that one."""
    upcoming: int | None = None
    """A checksum of the message that was waiting after it, if there was one."""
    inode: int = 0


class CursorFile:
    def __init__(self, folder: str, name: str) -> None:
        self._path = os.path.join(folder, f"{name}.cursor")

    def read(self) -> Position:
        return state.read(self._path, Position) or Position()

    @contextmanager
    def moving(self) -> Iterator[Callable[[Position], None]]:
        """Hold the cursor's own lock, and give the function that moves it."""
        with durable.locked(self._path):
            yield lambda position: state.write(self._path, position)
