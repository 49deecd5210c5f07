"""The lines of a text that hold matches, as grep finds them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from llmhist.text.spans import Span


def matching_lines(text: str, spans: Iterable[Span], context: int = 0) -> Iterator[tuple[int, str, list[Span]]]:
    """Each line that a span touches, and `context` lines around it: its number from 1, its text, and its spans."""
    if not (spans := list(spans)):
        return
    lines = text.removesuffix("\n").split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines[:-1]), initial=0))
    within: dict[int, list[Span]] = {}
    for start, end in spans:
        for index in range(bisect_right(starts, start) - 1, bisect_right(starts, max(start, end - 1))):
            first, length = starts[index], len(lines[index])
            within.setdefault(index, []).append((min(max(start - first, 0), length), min(end - first, length)))
    shown = 0
    for index in sorted(within):
        stop = min(index + context + 1, len(lines))
        yield from ((each + 1, lines[each], within.get(each, [])) for each in range(max(shown, index - context), stop))
        shown = stop
