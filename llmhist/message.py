"""Message and Ref."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from llmhist.errors import InputError
from llmhist.text.times import parse_timestamp

Side = Literal["prompt", "response", "both"]
Record = dict[str, Any]
"""A message's stored fields: one decoded line."""

_STATUSES = {
    **dict.fromkeys(("truncated", "length", "max_tokens", "incomplete"), "truncated"),
    **dict.fromkeys(("interrupted", "content_filter", "error", "failed", "cancelled"), "interrupted"),
}


class Ref(NamedTuple):
    """A message's address, written `SESSION:ID`."""

    session: str
    id: int

    def __str__(self) -> str:
        return f"{self.session}:{self.id}"


def fields_of(side: Side) -> tuple[str, ...]:
    if side not in ("prompt", "response", "both"):
        raise InputError(f"side is `prompt`, `response` or `both`, not {side!r}")
    return ("prompt", "response") if side == "both" else (side,)


class Message:
    """One prompt with its response, an id and a timestamp.

    It is a view of the stored fields, so keys that this version doesn't know stay available through `to_dict`.
    An optional field of an unexpected type, as in another program's log, reads as None.
    """

    __slots__ = ("_record", "_session")

    def __init__(self, session: str, record: Record) -> None:
        self._session = session
        self._record = record

    @property
    def session(self) -> str:
        """The name of the session, or the path of a file outside the history."""
        return self._session

    @property
    def id(self) -> int:
        return self._record["id"]  # type: ignore[no-any-return]

    @property
    def ref(self) -> Ref:
        return Ref(self._session, self.id)

    @property
    def prompt(self) -> str:
        return self._record["prompt"]  # type: ignore[no-any-return]

    @property
    def response(self) -> str:
        return self._record["response"]  # type: ignore[no-any-return]

    @property
    def timestamp(self) -> datetime | None:
        """When the response arrived, in UTC; None when that is unknown."""
        return parse_timestamp(self._record.get("timestamp"))

    @property
    def model(self) -> str | None:
        return value if isinstance(value := self._record.get("model"), str) else None

    @property
    def usage(self) -> dict[str, Any] | None:
        """`input_tokens` and `output_tokens`, where the server gave them."""
        return value if isinstance(value := self._record.get("usage"), dict) else None

    @property
    def duration_ms(self) -> int | None:
        return value if isinstance(value := self._record.get("duration_ms"), int) else None

    @property
    def status(self) -> str | None:
        """`truncated` or `interrupted`; None when the response is complete."""
        return status_of(self._record)

    @property
    def new_topic(self) -> bool:
        return self._record.get("new_topic") is True

    @property
    def redacted(self) -> bool:
        return self._record.get("redacted") is True

    @property
    def origin(self) -> dict[str, Any] | None:
        """Where an imported message came from: `source`, `conversation`, `key`, and `branch` if it is on one."""
        return value if isinstance(value := self._record.get("origin"), dict) else None

    @property
    def marks(self) -> list[str]:
        """Those that apply of `truncated`, `interrupted`, `new topic`, `branch` and `redacted`."""
        flags = {"new topic": self.new_topic, "branch": (self.origin or {}).get("branch"), "redacted": self.redacted}
        return ([self.status] if self.status else []) + [mark for mark, applies in flags.items() if applies]

    def to_dict(self) -> dict[str, Any]:
        """The stored fields plus `session`, as `--json` prints them."""
        return {**self._record, "session": self._session}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self._session, self._record) == (other._session, other._record)

    def __reduce__(self) -> tuple[type["Message"], tuple[str, Record]]:
        return Message, (self._session, self._record)

    def __hash__(self) -> int:
        return hash(self.ref)

    def __repr__(self) -> str:
        return f"<Message {self.ref} {self.prompt[:40]!r}>"


def status_of(record: Record) -> str | None:
    """Our own `status`, or the like in another program's words."""
    said = (record.get(key) for key in ("status", "finish_reason", "stop_reason"))
    return next((_STATUSES[word.lower()] for word in said if type(word) is str and word.lower() in _STATUSES), None)
