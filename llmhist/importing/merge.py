"""Merging imported messages into one session, so that importing again changes nothing but what is new."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from llmhist import jsontext
from llmhist.errors import OnError
from llmhist.message import Record
from llmhist.store.records import Header
from llmhist.store.snapshot import Snapshot
from llmhist.store.writer import open_writable, origin_key, writing

ADDED, UPDATED, UNCHANGED = "added", "updated", "unchanged"
DROPPED = "message trimmed or deleted earlier"
TOO_LARGE = f"message {jsontext.TOO_LARGE}"


def digest(*values: object) -> str:
    """Stored keys and session names are made with this, so it can never change."""
    return sha256(jsontext.encode(values)).hexdigest()[:16]


class _Stored(NamedTuple):
    """Enough of a stored message to tell whether its source has changed."""

    length: int
    response_hash: int
    branch: bool
    redacted: bool

    @classmethod
    def of(cls, record: Record) -> "_Stored":
        response = record["response"]
        return cls(len(response), hash(response), bool(record["origin"].get("branch")), bool(record.get("redacted")))


class Merger:
    def __init__(self, path: str, outcomes: Counter[str], on_error: OnError, *, dry_run: bool) -> None:
        self._path = path
        self._outcomes = outcomes
        self._on_error = on_error
        self._dry_run = dry_run
        self._stamp: object = ()
        self._changes: dict[str, Record] = {}

    def merge(self, records: Iterable[Record], facts: Header) -> None:
        """Each record has an origin key. `facts` are the title and system prompt that the source gives."""
        if self._stamp != (stamp := self._current_stamp()):
            with open_writable(self._path) as snapshot:
                self._load(snapshot, stamp)
        records = iter(records)
        # With nothing new, the session is not even locked.
        first = next((record for record in records if not self._settle(record)), None)
        if first is not None and self._dry_run:
            for _ in self._new(chain([first], records)):
                pass
        elif first is not None:
            self._append(chain([first], records), facts)
        if not self._dry_run and (self._changes or (self._stored and self._with(facts) != self._header)):
            self._update(facts)
        self._changes.clear()

    def _append(self, records: Iterable[Record], facts: Header) -> None:
        with writing(self._path, self._on_error) as writer:
            if self._stamp != (stamp := self._current_stamp()):
                self._load(writer.snapshot, stamp)
            new = self._new(records)
            if (first := next(new, None)) is not None:
                # Until the append has succeeded, what is remembered is ahead of the file.
                self._stamp = ()
                writer.header = self._header = self._with(facts)
                writer.append(map(writer.number, chain([first], new)))
                self._stamp = self._current_stamp()

    def _update(self, facts: Header) -> None:
        def edit(record: Record) -> Record:
            change = self._changes.get(origin_key(record) or "")
            if not change or record.get("redacted") or not change["response"].startswith(record["response"]):
                return record
            completed = {name: value for name, value in record.items() if name != "status"}
            return completed | {name: value for name, value in change.items() if value is not None}

        with writing(self._path, self._on_error) as writer:
            if self._stamp != (stamp := self._current_stamp()):
                self._load(writer.snapshot, stamp)
            writer.header = self._with(facts)
            writer.rewrite(edit)
        self._stamp = ()

    def _new(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if not self._settle(record):
                self._stored[record["origin"]["key"]] = _Stored.of(record)
                self._outcomes[ADDED] += 1
                yield record

    def _settle(self, record: Record) -> bool:
        """Deal with a record that needs no new message, and say whether it was one."""
        if outcome := self._outcome(record):
            self._outcomes[outcome] += 1
        return bool(outcome)

    def _outcome(self, record: Record) -> str | None:
        key, response = record["origin"]["key"], record["response"]
        if key in self._dropped:
            return DROPPED
        if _is_too_large(record):
            return TOO_LARGE
        if (stored := self._stored.get(key)) is None:
            return UNCHANGED if self._native and _content_hash(record) in self._native else None
        if stored.redacted or len(response) < stored.length or stored == _Stored.of(record):
            return UNCHANGED
        if hash(response[: stored.length]) != stored.response_hash:
            # Rewritten at the source rather than grown: both were once seen, so both are kept.
            record["origin"] = record["origin"] | {"key": digest(key, "rewritten")}
            return self._outcome(record)
        self._stored[key], self._changes[key] = _Stored.of(record), record
        return UPDATED

    def _with(self, facts: Header) -> Header:
        """Once anything has been removed from a session, a title or system prompt could bring it back."""
        if self._dropped or self._redacted:
            return dict(self._header)
        return facts | self._header | {name: value for name, value in facts.items() if name == "title"}

    def _load(self, snapshot: Snapshot, stamp: object) -> None:
        self._stamp = stamp
        self._header = snapshot.header
        self._dropped = set(snapshot.header.get("dropped", ()))
        self._redacted = bool(snapshot.header.get("redacted"))
        self._stored: dict[str, _Stored] = {}
        self._native: set[int] = set()
        for _, record in snapshot.records(self._on_error):
            self._redacted |= bool(record.get("redacted"))
            if key := origin_key(record):
                self._stored[key] = _Stored.of(record)
            else:
                self._native.add(_content_hash(record))

    def _current_stamp(self) -> object:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _content_hash(record: Record) -> int:
    """Knows a session's own message again when its export is imported back into it."""
    return hash((str(record.get("timestamp")), record["prompt"], record["response"]))


def _is_too_large(record: Record) -> bool:
    # No character takes more than six bytes, so most messages need not be encoded to be measured.
    might_be = (len(record["prompt"]) + len(record["response"])) * 6 > jsontext.MAX_MESSAGE_BYTES // 2
    return might_be and len(jsontext.encode(record)) + len('"id":1000000000,\n') > jsontext.MAX_MESSAGE_BYTES
