"""What a search finds."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import NamedTuple

from llmhist.message import Message
from llmhist.search.query import Query


class Match(NamedTuple):
    """A span of the prompt or the response, in code points."""

    field: str
    start: int
    end: int


class Hit:
    """A message that a search found."""

    __slots__ = ("_query", "message")

    def __init__(self, message: Message, query: Query) -> None:
        self.message = message
        self._query = query

    @property
    def session(self) -> str:
        return self.message.session

    @property
    def matches(self) -> list[Match]:
        """Every match, the prompt's first. There are none in an inverted search."""
        return [Match(field, *span) for field in ("prompt", "response") for span in self.spans(field)]

    def spans(self, field: str) -> Iterator[tuple[int, int]]:
        """The start and end of each match in one field, in order, found only as far as they are taken."""
        if self._query.invert or field not in self._query.fields:
            return iter(())
        each = [matcher.spans(getattr(self.message, field)) for matcher in self._query.matchers]
        return each[0] if len(each) == 1 else _distinct(merge(*each))

    def __repr__(self) -> str:
        return f"<Hit {self.message.ref}>"


def _distinct(spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    previous = None
    for span in spans:
        if span != previous:
            yield span
        previous = span
