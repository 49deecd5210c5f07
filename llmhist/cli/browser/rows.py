"""As much of a message as a list needs, so that a list takes little memory however long its messages are."""

from datetime import datetime
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from llmhist import Message, Ref
from llmhist.cli.browser.scope import Request, Scope
from llmhist.text.snippets import snippet
from llmhist.text.spans import Span
from llmhist.text.times import time_key

Rank = tuple[float, Ref]
_WIDTH = 240
_MOST_SPANS = 16


class Row(NamedTuple):
    rank: Rank
    ref: Ref
    timestamp: datetime | None
    excerpt: str
    spans: list[Span]
    kept: Message | None
    """The message itself, only where it couldn't be read again by its ref."""

    def message(self, scope: Scope) -> Message:
        return self.kept or scope.history.session(self.ref.session).get_message(self.ref.id)


def rank_of(message: Message) -> Rank:
    """Higher is newer."""
    return time_key(message.timestamp), message.ref


def row_of(message: Message, request: Request, scope: Scope) -> Row:
    pieces = snippet(*_telling_side(message, request), _WIDTH)
    bounds = pairwise(accumulate((len(piece) for piece, _ in pieces), initial=0))
    spans = [span for span, (_, is_match) in zip(bounds, pieces, strict=True) if is_match]
    excerpt = "".join(piece for piece, _ in pieces)
    return Row(rank_of(message), message.ref, message.timestamp, excerpt, spans, message if scope.has_files else None)


def _telling_side(message: Message, request: Request) -> tuple[str, list[Span]]:
    for field, text in (("prompt", message.prompt), ("response", message.response)):
        if spans := list(islice(request.spans(field, text), _MOST_SPANS)):
            return text, spans
    return message.response if request.side == "response" else message.prompt or message.response, []
