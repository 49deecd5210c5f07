"""Spans of a text, and masking them."""

from collections.abc import Iterable

MASK = "[REDACTED]"
Span = tuple[int, int]
"""Start and end, in code points."""


def mask(text: str, spans: Iterable[Span]) -> str:
    """Replace the spans, which may overlap, with the mask."""
    pieces: list[str] = []
    position = 0
    for start, end in _joined(spans):
        pieces += [text[position:start], MASK]
        position = end
    return "".join(pieces) + text[position:]


def moved(offset: int, spans: Iterable[Span]) -> int:
    """Where an offset lies once the spans are masked. One within a span moves to the end of its mask."""
    return offset + sum(len(MASK) - (min(end, offset) - start) for start, end in _joined(spans) if start < offset)


def _joined(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one, and without empty ones."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined
