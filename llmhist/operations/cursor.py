"""Cursor: a saved position in a session."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from llmhist.errors import OnError, reporting
from llmhist.message import Message
from llmhist.reading.locate import SessionFile
from llmhist.reading.messages import read_messages
from llmhist.reading.opening import is_session_file
from llmhist.store.cursors import CursorFile, Position


class Cursor:
    """A named position, kept on disk. It is an id, so it survives trimming."""

    def __init__(self, file: SessionFile, saved: CursorFile, on_error: OnError | None) -> None:
        self._file = file
        self._saved = saved
        self._on_error = on_error

    def peek(self) -> Message | None:
        """The next message, or None at the end. The cursor doesn't move."""
        with reporting(self._on_error) as on_error:
            return following(self._file, self._saved.read(), on_error)[0]

    @contextmanager
    def take(self, *, first: bool = False) -> Iterator[Message | None]:
        """Give the next message (with `first`, the oldest), and move past it if the block ends without an exception.

        The cursor is locked meanwhile, so parallel readers each get different messages.
        """
        with reporting(self._on_error) as on_error, self._saved.moving() as move:
            message, position = following(self._file, Position() if first else self._saved.read(), on_error)
            yield message
            if message or first:
                move(position)

    def reset(self) -> None:
        with self._saved.moving() as move:
            move(Position())


def following(file: SessionFile, position: Position, on_error: OnError) -> tuple[Message | None, Position]:
    """The message after a position, and the position after that message."""
    if is_session_file(file):
        message = next(read_messages(file, on_error, start_id=position.id + 1), None)
        return message, Position(message.id) if message else position
    # A log's own ids may repeat or fall, so its place counts for as long as the same id stands there.
    at_place = list(islice(read_messages(file, on_error), max(position.index - 1, 0), position.index + 1))
    if position.index == 0 or (at_place and at_place.pop(0).id == position.id):
        return (at_place[0], Position(at_place[0].id, position.index + 1)) if at_place else (None, position)
    numbered = enumerate(read_messages(file, lambda already_reported: None), 1)
    return next(((m, Position(m.id, index)) for index, m in numbered if m.id > position.id), (None, position))
