"""Choosing messages by model and time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from fnmatch import fnmatchcase

from llmhist.errors import InputError
from llmhist.message import Message
from llmhist.text.plural import plural

When = datetime | date | str | None
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1}


class Filter:
    """Both ends are included, and a day or a month counts whole: `until="yesterday"` runs to last midnight."""

    def __init__(self, model: str | None = None, since: When = None, until: When = None) -> None:
        if model is not None and not model.strip():
            raise InputError("--model is empty")
        self.model = model
        self._since = None if since is None else _moment(since, time.min)
        self._until = None if until is None else _moment(until, time.max)
        if self._since and self._until and self._since > self._until:
            raise InputError("--since is later than --until")

    def __bool__(self) -> bool:
        return bool(self.model or self._since or self._until)

    def admits(self, message: Message) -> bool | None:
        """None when the answer depends on a model or a timestamp that the message lacks."""
        by_model = True if not self.model else _is_model(message.model, self.model) if message.model else None
        if by_model is False or not (self._since or self._until):
            return by_model
        if (timestamp := message.timestamp) is None:
            return None
        return (self._since or timestamp) <= timestamp <= (self._until or timestamp) and by_model

    def select(self, messages: Iterable[Message], answers: Counter[bool | None]) -> Iterator[Message]:
        """The admitted messages. `answers` counts what `admits` said of those read so far."""
        for message in messages:
            answers[admitted := self.admits(message)] += 1
            if admitted:
                yield message

    def left_out(self, count: int, noun: str = "message") -> str:
        """The note on messages for which there was no answer."""
        needs = " or ".join(["model"] * bool(self.model) + ["timestamp"] * bool(self._since or self._until))
        return f"the filters left out {plural(count, noun)} with no {needs}"


def _is_model(model: str, wanted: str) -> bool:
    """Whether a glob matches the whole of `PROVIDER:NAME`, or either part."""
    provider, _, name = model.lower().partition(":")
    wanted = wanted.lower()
    return any(part and (part == wanted or fnmatchcase(part, wanted)) for part in (model.lower(), provider, name))


def _moment(when: datetime | date | str, time_of_day: time) -> datetime:
    try:
        value = _parse(when.strip(), is_end=time_of_day == time.max) if isinstance(when, str) else when
        return (value if isinstance(value, datetime) else datetime.combine(value, time_of_day)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        forms = "2026-03, 2026-03-01, '2026-03-01 14:30', 3d (or 30m, 12h, 2w, 1y), today or yesterday"
        raise InputError(f"`{when}` is not a time; use {forms}") from None


def _parse(text: str, *, is_end: bool) -> datetime | date:
    if text.lower() in _DAYS_AGO:
        return date.today() - timedelta(days=_DAYS_AGO[text.lower()])
    if age := re.fullmatch(r"(\d+) ?([smhdwy])", text):
        return datetime.now(UTC) - timedelta(seconds=int(age[1]) * _SECONDS[age[2]])
    if re.fullmatch(r"\d{4}-\d\d", text):
        first = date.fromisoformat(f"{text}-01")
        return (first + timedelta(days=31)).replace(day=1) - timedelta(days=1) if is_end else first
    return date.fromisoformat(text) if len(text) <= len("2026-03-01") else datetime.fromisoformat(text.upper())
