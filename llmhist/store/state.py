"""What is kept for a session outside its file: cursors, and prompts that got no response."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

import msgspec

from llmhist.errors import ReadError
from llmhist.store import durable
from llmhist.text import jsontext

T = TypeVar("T")


class Position(msgspec.Struct, omit_defaults=True):
    id: int = 0
    index: int = 0
    """In a read-only session, whose ids need not rise, how many messages have been given."""


class Unsent(msgspec.Struct, omit_defaults=True):
    prompt: str
    new: bool = False
    system: str | None = None
    context: int | None = None


class CursorFile:
    def __init__(self, folder: str, name: str) -> None:
        self._path = os.path.join(folder, f"{name}.cursor")

    def read(self) -> Position:
        return _read(self._path, Position) or Position()

    @contextmanager
    def moving(self) -> Iterator[Callable[[Position], None]]:
        """Hold the cursor's own lock, and give the function that moves it."""
        with durable.locked(self._path):
            yield lambda position: _write(self._path, position)


class UnsentFile:
    """Oldest first. There can be several, so that parallel sends that fail lose nothing."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "unsent")

    def read(self) -> list[Unsent]:
        return _read(self._path, list[Unsent]) or []

    def retrying(self) -> AbstractContextManager[None]:
        """Retries take turns, or each would send the same prompt. The prompt stays here until it is stored."""
        return durable.locked(f"{self._path}-retry") if self.read() else nullcontext()

    def has_leftover(self) -> bool:
        return os.path.exists(f"{self._path}.tmp")

    def update(self, change: Callable[[list[Unsent]], list[Unsent]]) -> None:
        current = self.read()
        if change(current) == current and not self.has_leftover():
            return
        with durable.locked(self._path), durable.naming_failures(self._path):
            durable.remove(f"{self._path}.tmp")
            if unsent := change(self.read()):
                _write(self._path, unsent)
            else:
                durable.remove(self._path)


def _read(path: str, kind: type[T]) -> T | None:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(), type=kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ReadError(path, str(error.strerror)) from None
    except ValueError as error:
        raise ReadError(path, f"damaged ({error}); delete it to start afresh") from None


def _write(path: str, value: object) -> None:
    with durable.naming_failures(path):
        durable.replace(path, [jsontext.encode(value), b"\n"])
