"""Count messages and tokens by month, model and source."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from llmhist.errors import OnError
from llmhist.message import Message
from llmhist.reading.filters import Filter
from llmhist.reading.locate import SessionFile
from llmhist.reading.sweep import Found, Sweep

_GROUPS = ("month", "model", "source")
_Sums = Counter[tuple[str, str | None, str]]
_MEASURES = ("messages", "input_tokens", "output_tokens")


@dataclass(frozen=True, slots=True)
class Activity:
    """The messages of one month (in local time), model or source. Tokens count only where a server gave them."""

    group: str
    key: str | None
    """None where the month or the model is unknown."""
    message_count: int
    input_tokens: int
    output_tokens: int


def activity(
    files: Sequence[SessionFile], filter: Filter, on_error: OnError, on_note: Callable[[str], None]
) -> list[Activity]:
    """Months in order, then models and sources with the busiest first."""

    def tally(part: Iterable[Found]) -> tuple[_Sums, int]:
        sums: _Sums = Counter()
        answers: Counter[bool | None] = Counter()
        for message in filter.select((message for message, _, _ in part), answers):
            usage = {**(message.usage or {}), "messages": 1}
            amounts = [(measure, amount) for measure in _MEASURES if type(amount := usage.get(measure)) is int]
            for group, key in zip(_GROUPS, _keys(message), strict=True):
                for measure, amount in amounts:
                    sums[group, key, measure] += amount
        return sums, answers[None]

    sums: _Sums = Counter()
    undecided = 0
    for part, left_out in Sweep(files).run(tally, on_error):
        sums.update(part)
        undecided += left_out
    if undecided:
        on_note(filter.left_out(undecided))
    rows = [
        Activity(group, key, *(sums[group, key, measure] for measure in _MEASURES))
        for group, key, measure in list(sums)
        if measure == "messages"
    ]
    return sorted(rows, key=_row_order)


def _keys(message: Message) -> tuple[str | None, str | None, str]:
    month = time.astimezone().isoformat()[: len("2026-03")] if (time := message.timestamp) else None
    source = (message.origin or {}).get("source")
    return month, message.model, source if isinstance(source, str) else "llmhist"


def _row_order(row: Activity) -> tuple[int, bool, int, str]:
    return _GROUPS.index(row.group), row.key is None, 0 if row.group == "month" else -row.message_count, row.key or ""
