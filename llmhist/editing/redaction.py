"""Removing text from every file that could hold it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from llmhist import sources
from llmhist.config import Config
from llmhist.editing.masker import Masker
from llmhist.errors import OnError, ReadError, WriteError
from llmhist.message import Record, Ref
from llmhist.sources import Source
from llmhist.store import durable
from llmhist.store.snapshot import Snapshot, is_blank
from llmhist.store.state import Unsent, UnsentFile
from llmhist.store.writer import open_writable, side_file, writing
from llmhist.text import MASK, preview

LEFTOVERS = tuple(sources.SUFFIX + ending for ending in ("", ".tmp", ".damaged", ".damaged.tmp"))
"""A session's other files can outlive it, or be all that a killed writer left."""
_SNIPPET_WIDTH = 80


@dataclass(frozen=True, slots=True)
class Redaction:
    """One place in which text is masked."""

    session: str
    place: str
    """`message`, `header`, `damaged line`, `side file`, `temporary file` or `unsent prompt`."""
    ref: Ref | None = None
    snippet: str | None = None
    """How the place reads afterwards."""


def redact(
    config: Config, scope: list[Source], masker: Masker, on_error: OnError, *, everywhere: bool, dry_run: bool
) -> list[Redaction]:
    """A session that can't be changed is reported, and the others are still done."""
    done: list[Redaction] = []
    for source in scope:
        try:
            done += _redact_session(source, masker, on_error, dry_run=dry_run)
        except (ReadError, WriteError) as error:
            on_error(ReadError(source.path, f"not redacted: {error}"))
    # A prompt can be waiting for a session that doesn't exist yet, or that lies outside the history.
    for folder in sources.state_folders(config) if everywhere else (sources.state_folder(config, s) for s in scope):
        if mask_unsent(UnsentFile(folder), masker, dry_run=dry_run):
            done.append(Redaction(os.path.basename(folder), "unsent prompt"))
    return done


def _redact_session(source: Source, masker: Masker, on_error: OnError, *, dry_run: bool) -> list[Redaction]:
    """Mask text in a session's file and the files beside it. One with none of it is not even locked."""
    with open_writable(source.path) as snapshot:
        in_file = list(_in_file(source, snapshot, masker, on_error))
    beside = list(_beside(source, masker))
    if not dry_run and (in_file or beside):
        with writing(source.path, lambda already_reported: None) as writer:
            if writer.snapshot.size and in_file:
                writer.header = _masked_header(writer.header, masker)
                writer.rewrite(masker.record, edit_damaged=masker.line)
            clean_side_files(source, masker)
    return in_file + beside


def clean_side_files(source: Source, masker: Masker) -> None:
    """Under the session's lock, any temporary file is one that a killed writer left."""
    for temporary in _temporaries(source):
        durable.remove(temporary)
    lines = _side_lines(source)
    if (masked := [masker.line(line) for line in lines]) != lines:
        durable.replace(side_file(source.path), masked)


def mask_unsent(file: UnsentFile, masker: Masker, *, dry_run: bool = False) -> bool:
    def masked(drafts: list[Unsent]) -> list[Unsent]:
        return [
            replace(draft, prompt=masker.text(draft.prompt), system=draft.system and masker.text(draft.system))
            for draft in drafts
        ]

    holds_it = masked(drafts := file.read()) != drafts
    if not dry_run:
        file.update(masked)
    return holds_it or file.has_leftover()


def _in_file(source: Source, snapshot: Snapshot, masker: Masker, on_error: OnError) -> Iterator[Redaction]:
    damaged = [(snapshot.end, snapshot.size)]
    for start, stop, line in snapshot.lines(snapshot.start, snapshot.end):
        if record := snapshot.decode(start, line, on_error):
            if (masked := masker.record(record)) is not record:
                yield Redaction(source.name, "message", Ref(source.name, record["id"]), _snippet(record, masked))
        elif not is_blank(line):
            damaged.append((start, stop))
    # These come last, when the masker knows all that they could hold the first part of.
    if (header := _masked_header(snapshot.header, masker)) != snapshot.header:
        yield Redaction(source.name, "header", None, _snippet(snapshot.header, header))
    for start, stop in damaged:
        if masker.line(line := b"".join(snapshot.chunks(start, stop))) != line:
            yield Redaction(source.name, "damaged line")


def _beside(source: Source, masker: Masker) -> Iterator[Redaction]:
    if any(masker.line(line) != line for line in _side_lines(source)):
        yield Redaction(source.name, "side file")
    if any(map(os.path.lexists, _temporaries(source))):
        yield Redaction(source.name, "temporary file")


def _masked_header(header: Record, masker: Masker) -> Record:
    masked = masker.record(header)
    if isinstance(title := header.get("title"), str) and masker.title(title) != title:
        return masked | {"title": masker.title(title), "redacted": True}
    return masked


def _temporaries(source: Source) -> list[str]:
    return [f"{os.path.realpath(source.path)}.tmp", f"{side_file(source.path)}.tmp"]


def _side_lines(source: Source) -> list[bytes]:
    try:
        with suppress(FileNotFoundError), open(side_file(source.path), "rb") as file:
            return file.readlines()
    except OSError as error:
        raise ReadError(side_file(source.path), str(error.strerror)) from None
    return []


def _snippet(before: Record, after: Record) -> str | None:
    for key, text in after.items():
        if isinstance(text, str) and text != before.get(key) and (start := text.find(MASK)) >= 0:
            return preview(text, _SNIPPET_WIDTH, (start, start + len(MASK)))
    return None
