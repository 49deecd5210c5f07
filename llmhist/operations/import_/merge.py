"""Merging imported messages into one session, so that importing again changes nothing but what is new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from llmhist.errors import OnError
from llmhist.fields import Record
from llmhist.operations.import_.masks import Masks, is_masked_form
from llmhist.operations.import_.seen import Stamp, stamp_of
from llmhist.store.records import Header
from llmhist.store.snapshot import Snapshot
from llmhist.store.writer import Writer, open_writable, origin_key, writing
from llmhist.text import jsontext

ADDED, UPDATED, UNCHANGED = "added", "updated", "unchanged"
DROPPED = "message trimmed or deleted earlier"
TOO_LARGE = f"message {jsontext.TOO_LARGE}"
_STALE = Stamp(-1, -1, -1, -1)


def digest(*values: object) -> str:
    """Stored keys and session names are made with this, so it can never change."""
    return sha256(jsontext.encode(values)).hexdigest()[:16]


class _Stored(NamedTuple):
    """Enough of a stored message to tell whether its source has changed."""

    id: int
    prompt_hash: int
    response_hash: int
    length: int
    branch: bool

    @classmethod
    def of(cls, id: int, record: Record) -> "_Stored":
        response = record["response"]
        return cls(id, hash(record["prompt"]), hash(response), len(response), bool(record["origin"].get("branch")))


class _Native:
    """The messages that no import made. They have no key, yet come again when an export of them is imported."""

    def __init__(self) -> None:
        self._hashes: set[int] = set()
        self._redacted_at: defaultdict[str, list[Record]] = defaultdict(list)

    def add(self, record: Record) -> None:
        self._hashes.add(self._hash(record))
        # Without a time to go by, a mask could stand for any other message.
        if record.get("redacted") and isinstance(time := record.get("timestamp"), str):
            self._redacted_at[time].append(record)

    def __contains__(self, record: Record) -> bool:
        if self._hashes and self._hash(record) in self._hashes:
            return True
        return any(is_masked_form(redacted, record) for redacted in self._redacted_at.get(record["timestamp"], ()))

    @staticmethod
    def _hash(record: Record) -> int:
        return hash((str(record.get("timestamp")), record["prompt"], record["response"]))


class Merger:
    def __init__(self, path: str, outcomes: Counter[str], on_error: OnError, *, dry_run: bool) -> None:
        self._path = path
        self._outcomes = outcomes
        self._on_error = on_error
        self._dry_run = dry_run
        self._stamp: Stamp | None = _STALE
        self._changes: dict[str, Record] = {}
        self._masks = Masks()

    def merge(self, records: Iterable[Record], facts: Header) -> Stamp | None:
        """Return the stamp of the session that holds the records, each of which has an origin key.

        `facts` are the title and system prompt that the source gives.
        """
        if self._stamp != (stamp := stamp_of(self._path)):
            with open_writable(self._path) as snapshot:
                self._load(snapshot, stamp)
        records = iter(records)
        # With nothing new, the session is not even locked.
        first = next((record for record in records if not self._settle(record)), None)
        if first is not None and self._dry_run:
            for _ in self._new(chain([first], records), lambda record: {"id": 0, **record}):
                pass
        elif first is not None:
            self._append(chain([first], records), facts)
        if not self._dry_run and (self._changes or (self._stored and self._with(facts) != self._header)):
            self._update(facts)
        self._changes.clear()
        return self._stamp

    def _append(self, records: Iterable[Record], facts: Header) -> None:
        with self._writing() as writer:
            new = self._new(records, writer.number)
            if (first := next(new, None)) is not None:
                writer.header = self._header = self._with(facts)
                writer.append(chain([first], new))

    def _update(self, facts: Header) -> None:
        def edit(record: Record) -> Record:
            change = self._changes.get(origin_key(record) or "")
            if not change or record.get("redacted") or not change["response"].startswith(record["response"]):
                return record
            completed = {name: value for name, value in record.items() if name != "status"}
            edited = completed | {name: value for name, value in change.items() if value is not None}
            return self._remember(self._masks.apply(edited))

        with self._writing() as writer:
            writer.header = self._header = self._with(facts)
            writer.rewrite(edit)

    @contextmanager
    def _writing(self) -> Iterator[Writer]:
        with writing(self._path, self._on_error) as writer:
            if self._stamp != (stamp := stamp_of(self._path)):
                self._load(writer.snapshot, stamp)
            # Until the change has succeeded, what is remembered is ahead of the file.
            self._stamp = _STALE
            yield writer
            self._stamp = stamp_of(self._path)

    def _new(self, records: Iterable[Record], number: Callable[[Record], Record]) -> Iterator[Record]:
        for record in records:
            if not self._settle(record):
                self._outcomes[ADDED] += 1
                yield self._remember(number(self._masks.apply(record)))

    def _settle(self, record: Record) -> bool:
        """Deal with a record that needs no new message, and say whether it was one."""
        if outcome := self._outcome(record):
            self._outcomes[outcome] += 1
        return bool(outcome)

    def _outcome(self, record: Record) -> str | None:
        key = record["origin"]["key"]
        if key in self._dropped:
            return DROPPED
        if _is_too_large(record):
            return TOO_LARGE
        if key in self._redacted:
            self._masks.learn(self._redacted[key], record)
            return UNCHANGED
        if (stored := self._stored.get(key)) is None:
            return UNCHANGED if record in self._native else None
        if self._is_rewritten(stored, record):
            # Both versions were once seen, so both are kept.
            record["origin"] = record["origin"] | {"key": digest(key, "rewritten")}
            return self._outcome(record)
        if (newer := _Stored.of(stored.id, record)) == stored or newer.length < stored.length:
            return UNCHANGED
        self._stored[key], self._changes[key] = newer, record
        return UPDATED

    def _is_rewritten(self, stored: _Stored, record: Record) -> bool:
        """Whether the source has other text, and not just more or, as in an older export, less of the same."""
        response = record["response"]
        if hash(record["prompt"]) != stored.prompt_hash:
            return True
        if len(response) >= stored.length:
            return hash(response[: stored.length]) != stored.response_hash
        with open_writable(self._path) as snapshot:
            found = snapshot.records(self._on_error, snapshot.seek(stored.id), snapshot.seek_past(stored.id))
            return any(not response.startswith(each["response"][: len(response)]) for _, each in found)

    def _with(self, facts: Header) -> Header:
        """Once anything has been removed from a session, a title or system prompt could bring it back."""
        if self._dropped or self._has_redactions:
            return dict(self._header)
        return facts | self._header | {name: value for name, value in facts.items() if name == "title"}

    def _load(self, snapshot: Snapshot, stamp: Stamp | None) -> None:
        self._stamp = stamp
        self._header = snapshot.header
        self._dropped = set(snapshot.header.get("dropped", ()))
        self._has_redactions = bool(snapshot.header.get("redacted"))
        self._stored: dict[str, _Stored] = {}
        self._redacted: dict[str, Record] = {}
        self._native = _Native()
        for _, record in snapshot.records(self._on_error):
            self._has_redactions |= bool(record.get("redacted"))
            self._remember(record)

    def _remember(self, record: Record) -> Record:
        if not (key := origin_key(record)):
            self._native.add(record)
        elif record.get("redacted"):
            self._redacted[key] = record
        else:
            self._stored[key] = _Stored.of(record["id"], record)
        return record


def _is_too_large(record: Record) -> bool:
    # No character takes more than six bytes, so most messages need not be encoded to be measured.
    might_be = (len(record["prompt"]) + len(record["response"])) * 6 > jsontext.MAX_MESSAGE_BYTES // 2
    return might_be and len(jsontext.encode(record)) + len('"id":1000000000,\n') > jsontext.MAX_MESSAGE_BYTES
