"""One import: files to conversations to sessions."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from llmhist.config import Config
from llmhist.errors import NotFoundError, OnError, ReadError
from llmhist.fields import Record
from llmhist.importers import places, reader
from llmhist.importers.conversation import Conversation, Entry
from llmhist.importers.parsing.stream import UnknownFormat
from llmhist.operations.import_.merge import ADDED, UNCHANGED, UPDATED, Merger, digest
from llmhist.operations.import_.seen import Seen, SeenFiles, Stamp, fingerprint_of, stamp_of
from llmhist.reading import locate
from llmhist.reading.locate import STDIN, SessionFile
from llmhist.reading.messages import entry_fields, header_fields
from llmhist.store.writer import origin_key
from llmhist.text.times import format_timestamp, time_key

_OUR_KEY = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class ImportSummary:
    """How many messages were added, updated and unchanged."""

    added: int
    updated: int
    """Their response had grown, or they had moved on or off a branch."""
    unchanged: int
    skipped: dict[str, int]
    """What was left out, by reason."""
    sessions: list[str]
    """Those that gained or changed a message."""


class _File(NamedTuple):
    path: str
    named: bool
    """By the user, so it must hold chats. One that was found in a folder need not."""
    size: int


class Import:
    def __init__(
        self,
        config: Config,
        *,
        format: str | None,
        target: SessionFile | None,
        dry_run: bool,
        on_error: OnError,
        on_progress: Callable[[int, int], None],
    ) -> None:
        reader.check_format(format)
        self._config = config
        self._format = format
        self._target = target
        self._dry_run = dry_run
        self._on_error = on_error
        self._on_progress = on_progress
        self._outcomes: Counter[str] = Counter()
        self._changed: dict[str, None] = {}
        self._failures = self._done = self._total = 0
        self._unknown: list[ReadError] = []
        self._seen = SeenFiles(config, format, target.path if target else None)
        self._stamps: dict[str, Stamp | None] = {}
        # A log may switch between a few sessions at every line.
        self._merger = lru_cache(64)(lambda path: Merger(path, self._outcomes, self._report, dry_run=dry_run))

    def run(self, paths: Sequence[str]) -> ImportSummary:
        files = list(self._files(paths))
        self._total = sum(file.size for file in files)
        # One session is sorted by time, so its files are read together.
        for batch in [files] if self._target else ([file] for file in files):
            self._import_unless_seen(batch)
        if not self._dry_run:
            self._seen.save()
        for error in self._unknown:
            if len(self._unknown) == len(files):
                self._on_error(error)
            else:
                self._outcomes[f"file with no chats: {error.path}"] += 1
        counts = [self._outcomes.pop(outcome, 0) for outcome in (ADDED, UPDATED, UNCHANGED)]
        return ImportSummary(counts[0], counts[1], counts[2], dict(self._outcomes), list(self._changed))

    def _files(self, paths: Sequence[str]) -> Iterator[_File]:
        if not paths and not (local := places.local_histories()):
            raise NotFoundError("found no history of Claude Code, Codex, Gemini CLI or llm; give the path of an export")
        for path in paths or local:
            is_local_folder = not paths and os.path.isdir(path)
            found = (
                places.files_in(path, self._report)
                if is_local_folder
                else (session.path for session in locate.at_paths(self._config, [path], self._report))
            )
            yield from (_File(file, file == path, _size(file)) for file in found)

    def _import_unless_seen(self, files: list[_File]) -> None:
        paths = [file.path for file in files]
        fingerprint = fingerprint_of(paths)
        if (outcomes := self._seen.outcomes(paths, fingerprint)) is not None:
            self._outcomes.update(outcomes)
            self._advance(sum(file.size for file in files))
            return
        before, failures, self._stamps = self._outcomes.copy(), self._failures, {}
        conversations = (conversation for file in files for conversation in self._read(file))
        if self._target:
            self._into_one(conversations, self._target)
        else:
            self._into_their_own(conversations)
        if fingerprint and failures == self._failures:
            again = self._outcomes - before
            again[UNCHANGED] += again.pop(ADDED, 0) + again.pop(UPDATED, 0)
            self._seen.add(paths, Seen(fingerprint, dict(again), self._stamps))

    def _into_their_own(self, conversations: Iterator[Conversation]) -> None:
        for conversation in conversations:
            session = locate.resolve(self._config, _session_name(conversation))
            facts = header_fields(conversation) | _provenance(conversation)
            try:
                self._merge(session, (_record(conversation, entry) for entry in self._entries(conversation)), facts)
            except ReadError as error:
                self._report(error)

    def _into_one(self, conversations: Iterator[Conversation], target: SessionFile) -> None:
        from llmhist.reading.spool import sorted_on_disk

        def by_time() -> Iterator[tuple[float, Record]]:
            for conversation in conversations:
                # A message with no timestamp stays behind the one before it.
                time = time_key(conversation.started)
                for entry in self._entries(conversation):
                    time = entry.timestamp.timestamp() if entry.timestamp else time
                    yield time, _record(conversation, entry)

        self._merge(target, sorted_on_disk(by_time()), {})

    def _merge(self, session: SessionFile, records: Iterator[Record], facts: Record) -> None:
        before = self._outcomes[ADDED] + self._outcomes[UPDATED]
        self._stamps[session.path] = self._merger(session.path).merge(records, facts)
        if self._outcomes[ADDED] + self._outcomes[UPDATED] > before:
            self._changed[session.name] = None

    def _entries(self, conversation: Conversation) -> Iterator[Entry]:
        """A fault that ends a log must not undo the append of the messages before it."""
        try:
            yield from conversation.entries
        except ReadError as error:
            self._report(error)

    def _read(self, file: _File) -> Iterator[Conversation]:
        def skip(reason: str) -> None:
            self._outcomes[reason] += 1

        try:
            yield from reader.read(
                file.path, format=self._format, on_error=self._report, on_skip=skip, on_progress=self._advance
            )
        except ReadError as error:
            if file.named or not isinstance(error, UnknownFormat):
                self._report(error)
            else:
                self._failures += 1
                self._unknown.append(error)

    def _report(self, error: ReadError) -> None:
        self._failures += 1
        self._on_error(error)

    def _advance(self, size: int) -> None:
        self._done += size
        self._on_progress(self._done, max(self._done, self._total))


def _size(path: str) -> int:
    return stamp.size if path != STDIN and (stamp := stamp_of(path)) else 0


def _session_name(conversation: Conversation) -> str:
    day = f"{conversation.started:%Y%m%d}" if conversation.started else "00000000"
    return f"{conversation.source}-{day}-{digest(conversation.source, conversation.id)[:10]}"


def _provenance(conversation: Conversation) -> Record:
    parent = {"parent": digest(conversation.source, conversation.parent)[:10]} if conversation.parent else {}
    return {"source": conversation.source, "conversation": conversation.id} | parent


def _record(conversation: Conversation, entry: Entry) -> Record:
    """A line of a log or of our own export keeps all its keys, and its origin if an import gave it one."""
    record = entry_fields(conversation, entry)
    record["origin"]["key"] = digest(conversation.source, conversation.id, entry.key)
    if entry.record is None:
        return record
    own = {name: value for name, value in entry.record.items() if name not in ("id", "session", "matches")}
    origin = own["origin"] if _OUR_KEY.fullmatch(origin_key(own) or "") else record["origin"]
    return record | own | {"timestamp": format_timestamp(entry.timestamp), "origin": origin}


def import_chats(
    config: Config,
    paths: Sequence[str],
    *,
    format: str | None,
    target: SessionFile | None,
    dry_run: bool,
    tool_output: bool | None,
    follow: bool | None,
    on_error: OnError,
    on_progress: Callable[[int, int], None],
) -> ImportSummary:
    return Import(
        config, format=format, target=target, dry_run=dry_run, on_error=on_error, on_progress=on_progress
    ).run(paths)
