"""Spans of a text, and masking them."""

from collections.abc import Iterable

MASK = "[REDACTED]"
Span = tuple[int, int]
"""Start and end, in code points."""


def mask(text: str, spans: Iterable[Span]) -> str:
    """Replace the spans, which may overlap, with the mask."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start < end and start >= position:
            pieces += [text[position:start], MASK]
            position = end
        elif start < position:
            position = max(position, end)
    return "".join(pieces) + text[position:]
