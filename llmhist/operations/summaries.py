"""A summary of each session, as `sessions` lists them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from llmhist.config import Config
from llmhist.errors import OnError, ReadError
from llmhist.reading import locate
from llmhist.reading.filters import Filter
from llmhist.reading.locate import SessionFile
from llmhist.reading.messages import read_title
from llmhist.reading.opening import session_exists
from llmhist.reading.sweep import Found, Sweep


@dataclass(frozen=True, slots=True)
class SessionSummary:
    name: str
    title: str | None
    message_count: int
    last_activity: datetime | None


def summaries(
    config: Config, filter: Filter, on_error: OnError, on_note: Callable[[str], None]
) -> list[SessionSummary]:
    """Newest first, then those with no timestamp."""
    files = locate.in_history(config)
    counts: Counter[SessionFile] = Counter()
    latest: dict[SessionFile, datetime] = {}
    for part_counts, part_latest in Sweep(files).run(_count, on_error):
        counts.update(part_counts)
        latest |= {file: max(time, latest.get(file, time)) for file, time in part_latest.items()}
    found = []
    for file in files:
        try:
            if counts[file] or session_exists(file):
                found.append(SessionSummary(file.name, read_title(file), counts[file], latest.get(file)))
        except ReadError:
            continue  # The sweep has reported it.
    return sorted(
        found, key=lambda summary: -summary.last_activity.timestamp() if summary.last_activity else float("inf")
    )


def _count(part: Iterable[Found]) -> tuple[Counter[SessionFile], dict[SessionFile, datetime]]:
    counts: Counter[SessionFile] = Counter()
    latest: dict[SessionFile, datetime] = {}
    for message, file, _ in part:
        counts[file] += 1
        if time := message.timestamp:
            latest[file] = max(time, latest.get(file, time))
    return counts, latest
