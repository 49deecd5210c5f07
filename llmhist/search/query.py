"""What is searched for, and what is found."""

from collections.abc import Callable, Sequence

from llmhist.errors import InputError
from llmhist.message import Message, Side, fields_of
from llmhist.pattern.matcher import Matcher
from llmhist.store.snapshot import LineEnds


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
