"""A message laid out for the preview: as stored, since that is what a pattern matches, with its code coloured.

Only the offsets of lines are worked out beforehand. A line is styled when it is drawn, so a long message opens fast.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice, takewhile
from operator import attrgetter, itemgetter

from rich.cells import cell_len
from rich.syntax import Syntax
from rich.text import Span as Styled
from rich.text import Text

from llmhist import Message
from llmhist.cli.browser.scope import Request
from llmhist.cli.printers.terminal import MATCH
from llmhist.text.safe import safe
from llmhist.text.spans import Span

MOST_MATCHES = 5000
_MOST_COLOURED = 30_000
_TAB = "    "
_FENCE = re.compile(r"^ *(`{3,}|~{3,})([^`\n]*)$", re.MULTILINE)


class Document:
    def __init__(self, message: Message, request: Request, width: int) -> None:
        self.message = message
        prompt, rule = safe(message.prompt), f"\n{'╌' * width}\n"
        self._text = prompt + rule + safe(message.response)
        starts = {"prompt": 0, "response": len(prompt + rule)}
        self._styles = [Styled(0, len(prompt), "bold"), Styled(len(prompt), starts["response"], "dim")]
        self._styles += _fences(self._text, starts["response"])
        matches = (
            Styled(offset + start, offset + end, f"{MATCH} reverse")
            for field, offset in starts.items()
            for start, end in request.spans(field, getattr(message, field))
        )
        self._matches = list(islice(matches, MOST_MATCHES))
        self._lines = list(_wrap(self._text, width))
        self.match_lines = sorted({self._line_at(match.start) for match in self._matches})

    @property
    def height(self) -> int:
        return len(self._lines)

    def line(self, number: int) -> Text:
        start, end = self._lines[number]
        line = Text(self._text[start:end])
        for layer in (self._styles, self._matches):
            onward = islice(layer, bisect_right(layer, start, key=attrgetter("end")), None)
            for span in takewhile(lambda span: span.start < end, onward):
                line.stylize(span.style, max(span.start - start, 0), span.end - start)
        line.expand_tabs(len(_TAB))
        return line

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._lines, offset, key=itemgetter(0)) - 1


def _wrap(text: str, width: int) -> Iterator[Span]:
    start = 0
    for line in text.split("\n"):
        stop = start + len(line)
        while (end := start + _fitting(text[start : min(stop, start + width)], width)) < stop:
            # A space early in the line is no place to break text that, like Japanese, has few.
            end = text.rfind(" ", (start + end) // 2, end) + 1 or end
            yield start, end
            start = end
        yield start, stop
        start = stop + 1


def _fitting(text: str, width: int) -> int:
    """How many of the first characters fit in so many cells: at least one."""
    while len(text) > 1 and (excess := cell_len(text.replace("\t", _TAB)) - width) > 0:
        text = text[: -max(1, excess // (len(_TAB) if "\t" in text else 2))]
    return len(text)


def _fences(text: str, start: int) -> Iterator[Styled]:
    opening = None
    for marker in _FENCE.finditer(text, start):
        if opening is None:
            opening = marker
        elif marker[1].startswith(opening[1]) and not marker[2].strip():
            if len(text) - start <= _MOST_COLOURED:
                yield from _coloured(text[opening.end() + 1 : marker.start()], opening[2], opening.end() + 1)
            opening = None
        else:
            continue
        yield Styled(*marker.span(), "dim")


def _coloured(code: str, info: str, offset: int) -> list[Styled]:
    coloured = Syntax("", next(iter(info.split()), "text"), theme="ansi_light").highlight(code)
    # A lexer may change the text it is given.
    return [span.move(offset) for span in coloured.spans] if coloured.plain == code else []
