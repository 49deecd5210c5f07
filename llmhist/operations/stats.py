"""Count messages and tokens by month, model, source, project and tool."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from llmhist.errors import OnError
from llmhist.message import Message
from llmhist.reading.filters import Filter
from llmhist.reading.locate import SessionFile
from llmhist.reading.sweep import Found, Sweep

_GROUPS = ("month", "model", "source", "project", "tool")
_TOKENS = ("input_tokens", "output_tokens")
_Row = tuple[str, str | None]
_Sums = Counter[tuple[str, str | None, str]]


@dataclass(frozen=True, slots=True)
class Activity:
    """The messages of one month (in local time), model, source or project, or those that used one tool.

    Tokens count only where they are known. A message that used several tools counts, whole, under each.
    """

    group: str
    key: str | None
    """None where the month, the model or the project is unknown."""
    message_count: int
    input_tokens: int
    output_tokens: int
    unknown_usage: int = 0
    """How many of the messages have no token count."""
    call_count: int | None = None
    """Only for a tool, as is `failed_count`."""
    failed_count: int | None = None


def activity(
    files: Sequence[SessionFile], filter: Filter, on_error: OnError, on_note: Callable[[str], None]
) -> list[Activity]:
    """Months in order. Then the most first: models and sources by messages, projects by tokens, tools by calls."""

    def tally(part: Iterable[Found]) -> tuple[_Sums, int]:
        sums: _Sums = Counter()
        answers: Counter[bool | None] = Counter()
        for message in filter.select((message for message, _, _ in part), answers):
            calls = filter.calls.select(message)
            for call in calls:
                sums["tool", call.name, "calls"] += 1
                sums["tool", call.name, "failed"] += call.error
            usage = message.usage or {}
            tokens = [(measure, amount) for measure in _TOKENS if type(amount := usage.get(measure)) is int]
            amounts = [("messages", 1), *(tokens or [("unknown", 1)])]
            for group, key in (*_rows_of(message), *{("tool", call.name) for call in calls}):
                for measure, amount in amounts:
                    sums[group, key, measure] += amount
        return sums, answers[None]

    sums: _Sums = Counter()
    undecided = 0
    for part, left_out in Sweep(files, admits=filter.admits_header).run(tally, on_error):
        sums.update(part)
        undecided += left_out
    if undecided:
        on_note(filter.left_out(undecided))
    rows = [_activity(sums, group, key) for group, key, measure in sums if measure == "messages"]
    has_projects = any(row.group == "project" and row.key for row in rows)
    return sorted((row for row in rows if has_projects or row.group != "project"), key=_row_order)


def _rows_of(message: Message) -> Iterator[_Row]:
    yield "month", time.astimezone().isoformat()[: len("2026-03")] if (time := message.timestamp) else None
    yield "model", message.model
    yield "source", message.source
    yield "project", message.project


def _activity(sums: _Sums, group: str, key: str | None) -> Activity:
    measures = ("messages", *_TOKENS, "unknown", *(("calls", "failed") if group == "tool" else ()))
    return Activity(group, key, *(sums[group, key, measure] for measure in measures))


def _row_order(row: Activity) -> tuple[int, bool, int, int, str]:
    first = row.input_tokens + row.output_tokens if row.group == "project" else row.call_count or 0
    messages = 0 if row.group == "month" else row.message_count
    return _GROUPS.index(row.group), row.key is None, -first, -messages, row.key or ""
