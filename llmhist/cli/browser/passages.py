"""Where a ranked search's words lie thickest, which is what a row quotes and where the preview opens."""

from llmhist.text.snippets import from_thickest
from llmhist.text.spans import Span

PASSAGE = 70
"""About so many characters of a row's excerpt are in sight."""


def thickest(text: str, spans: list[Span]) -> tuple[int, int]:
    """How many different words the best passage has, and where it starts."""
    if not (spans := from_thickest(text, spans, PASSAGE)):
        return 0, 0
    first = spans[0][0]
    return len({text[start:end].lower() for start, end in spans if start < first + PASSAGE}), first
