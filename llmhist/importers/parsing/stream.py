"""What a format's reader is given: the records of one file, and the way to report on them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from llmhist.errors import OnError, ReadError
from llmhist.message import Record
from llmhist.text.jsontext import Unreadable

T = TypeVar("T")


class UnknownFormat(ReadError):
    """A file holds no chats in a known format."""


class Options(NamedTuple):
    """The caller's arguments to `read`."""

    format: str | None
    keys: bool
    on_error: OnError
    on_skip: Callable[[str], None]


@dataclass(slots=True)
class RecordStream:
    path: str
    options: Options
    records: Iterable[tuple[int, Record | Unreadable]]
    """Each with its number, which is its line if `has_lines`."""
    has_lines: bool = False
    starts_as_json: bool = True
    """If so, what doesn't parse is damage. Otherwise it may be a file of some other kind."""
    number: int = 0
    """That of the record being parsed."""

    @property
    def line(self) -> int | None:
        return self.number if self.has_lines else None

    def each(self, parse: Callable[[Record], T | None]) -> Iterator[T]:
        """Yield what `parse` makes of each record, if anything. Report those that are unreadable, and go on."""
        for self.number, record in self.records:  # noqa: B020
            try:
                if isinstance(record, Unreadable):
                    raise record
                result = parse(record)
            except Unreadable as fault:
                self.options.on_error(self.error(fault))
            else:
                if result is not None:
                    yield result

    def feed(self, take: Callable[[Record], None]) -> None:
        """Like `each`, for a format whose conversation is known only at the end of the file."""
        for _ in self.each(take):
            pass

    def error(self, cause: object) -> ReadError:
        """An error that names the record being parsed."""
        return ReadError(self.path, str(cause) if self.has_lines else f"record {self.number}: {cause}", self.line)
