"""The history in figures: a summary of each session, and activity by month, model and source."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from llmhist import reading
from llmhist.errors import OnError, ReadError
from llmhist.filters import Filter
from llmhist.message import Message
from llmhist.sources import Source
from llmhist.sweep import Found, Sweep

_GROUPS = ("month", "model", "source")
_Sums = Counter[tuple[str, str | None, str]]
_MEASURES = ("messages", "input_tokens", "output_tokens")


@dataclass(frozen=True, slots=True)
class SessionSummary:
    name: str
    title: str | None
    message_count: int
    last_activity: datetime | None


@dataclass(frozen=True, slots=True)
class Activity:
    """The messages of one month (in local time), model or source. Tokens count only where a server gave them."""

    group: str
    key: str | None
    """None where the month or the model is unknown."""
    message_count: int
    input_tokens: int
    output_tokens: int


def summaries(sources: Sequence[Source], on_error: OnError) -> list[SessionSummary]:
    """Newest first, then those with no timestamp."""
    counts: Counter[Source] = Counter()
    latest: dict[Source, datetime] = {}
    for part_counts, part_latest in Sweep(sources).run(_count, on_error):
        counts.update(part_counts)
        latest |= {source: max(time, latest.get(source, time)) for source, time in part_latest.items()}
    found = []
    for source in sources:
        try:
            if counts[source] or reading.exists(source):
                found.append(SessionSummary(source.name, reading.title(source), counts[source], latest.get(source)))
        except ReadError:
            continue  # The sweep has reported it.
    return sorted(
        found, key=lambda summary: -summary.last_activity.timestamp() if summary.last_activity else float("inf")
    )


def activity(
    sources: Sequence[Source], filter: Filter, on_error: OnError, on_note: Callable[[str], None]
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
    for part, left_out in Sweep(sources).run(tally, on_error):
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


def _count(part: Iterable[Found]) -> tuple[Counter[Source], dict[Source, datetime]]:
    counts: Counter[Source] = Counter()
    latest: dict[Source, datetime] = {}
    for message, source, _ in part:
        counts[source] += 1
        if time := message.timestamp:
            latest[source] = max(time, latest.get(source, time))
    return counts, latest


def _keys(message: Message) -> tuple[str | None, str | None, str]:
    month = time.astimezone().isoformat()[: len("2026-03")] if (time := message.timestamp) else None
    source = (message.origin or {}).get("source")
    return month, message.model, source if isinstance(source, str) else "llmhist"


def _row_order(row: Activity) -> tuple[int, bool, int, str]:
    return _GROUPS.index(row.group), row.key is None, 0 if row.group == "month" else -row.message_count, row.key or ""
