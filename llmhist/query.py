"""What is searched for, and what is found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import merge
from typing import NamedTuple

from llmhist.errors import InputError
from llmhist.message import Message, Side, fields_of
from llmhist.pattern.matcher import Matcher
from llmhist.store.snapshot import LineEnds


class Match(NamedTuple):
    """A span of the prompt or the response, in code points."""

    field: str
    start: int
    end: int


class Query:
    """Patterns, and how they combine."""

    def __init__(
        self, matchers: Sequence[Matcher], side: Side, *, match_all: bool = False, invert: bool = False
    ) -> None:
        if not matchers:
            raise InputError("give a pattern")
        self.matchers = matchers
        self.fields = fields_of(side)
        self.invert = invert
        self._match_all = match_all
        self.tests = [on_side(matcher, side) for matcher in matchers]
        self._text_tests = [
            (index, on_side(matcher.as_text, side)) for index, matcher in enumerate(matchers) if matcher.as_text
        ]
        self.matches = self.tests[0] if len(matchers) == 1 else self._combined

    def passed_over(self, message: Message) -> list[int]:
        """Which regexes fail to match a message in which their own text stands."""
        return [index for index, test in self._text_tests if test(message) and not self.tests[index](message)]

    def prefilter(self) -> LineEnds | None:
        from llmhist.pattern import prefilter

        readings = [*self.matchers, *(matcher.as_text for matcher in self.matchers if matcher.as_text)]
        return None if self.invert else prefilter.build(readings)

    def _combined(self, message: Message) -> bool:
        return (all if self._match_all else any)(test(message) for test in self.tests)


def on_side(matcher: Matcher, side: Side) -> Callable[[Message], bool]:
    occurs_in = matcher.occurs_in
    if side == "both":
        return lambda message: occurs_in(message.prompt) or occurs_in(message.response)
    return lambda message: occurs_in(getattr(message, side))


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
