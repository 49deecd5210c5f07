"""Trimming, deleting and repairing: the changes that take messages or lines out of a session."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator

from llmhist.errors import InputError, OnError
from llmhist.fields import Record
from llmhist.message import Message
from llmhist.operations.masker import Masker
from llmhist.operations.redact import clean_side_files, mask_unsent
from llmhist.reading.locate import SessionFile
from llmhist.reading.messages import get_message
from llmhist.store import durable, records
from llmhist.store.snapshot import Snapshot
from llmhist.store.unsent import UnsentFile
from llmhist.store.writer import open_writable, side_file, writing
from llmhist.text.spans import Span

# Shorter texts, such as "ok", stand by chance in titles and system prompts that have nothing to do with them.
_MIN_TRACE = 8


def trim(file: SessionFile, keep: int, on_error: OnError, *, dry_run: bool) -> int:
    """Drop all but the newest `keep` messages, and say how many that is."""
    if keep < 0:
        raise InputError("the number of messages to keep can't be negative")
    with open_writable(file.path) as snapshot:
        excess = _excess(snapshot, keep, on_error)
    if dry_run or not excess:
        return excess
    with writing(file.path, on_error) as writer:
        excess = _excess(writer.snapshot, keep, on_error)
        places = iter(range(excess))
        writer.rewrite(lambda record: record if next(places, None) is None else None)
    return excess


def delete(
    file: SessionFile,
    unsent: UnsentFile,
    ids: Collection[int],
    on_error: OnError,
    on_note: Callable[[str], None],
    *,
    dry_run: bool,
) -> list[Message]:
    """Drop these messages, all or none, and the traces of their text in the session's other places."""
    open_writable(file.path).close()
    doomed = [get_message(file, id, on_error) for id in sorted(set(ids))]
    if dry_run or not doomed:
        return doomed
    texts = [text for message in doomed for text in (message.prompt, message.response)]
    masker = _trace_masker(texts)
    with writing(file.path, on_error) as writer:
        header = writer.header
        if isinstance(title := header.get("title"), str) and (
            masker.title(title) != title or _is_taken_from(title, texts)
        ):
            del header["title"]
        if isinstance(header.get("system"), str):
            header["system"] = masker.text(header["system"])
        # The messages before a new topic must stay out of the context, though its mark goes.
        if topics := [message.id for message in doomed if message.new_topic]:
            header["context_from"] = max(*topics, floor if type(floor := header.get("context_from")) is int else 0)
        wanted = set(ids)
        writer.rewrite(lambda record: None if record["id"] in wanted else record, edit_damaged=masker.line)
        clean_side_files(file, masker)
    unsent.update(lambda drafts: [draft for draft in drafts if draft.prompt not in texts])
    mask_unsent(unsent, masker)
    return doomed


def delete_session(file: SessionFile, unsent: UnsentFile, on_error: OnError) -> None:
    """Leave only the header that keeps ids from being reused and imports from returning."""
    with writing(file.path, on_error) as writer:
        writer.header = records.new_header() | {"deleted": True}
        if "dropped" in writer.snapshot.header:
            writer.header["dropped"] = writer.snapshot.header["dropped"]
        writer.rewrite(lambda record: None, edit_damaged=lambda line: b"")
        durable.remove(side_file(file.path))
        durable.remove(f"{side_file(file.path)}.tmp")
    unsent.update(lambda drafts: [])


def repair(file: SessionFile) -> int:
    """Move damaged and torn lines to the side file, with the fewest messages that leave the ids rising."""
    with writing(file.path, lambda being_repaired: None) as writer:
        moved = int(writer.snapshot.end < writer.snapshot.size)
        ids = [record["id"] for _, record in writer.snapshot.records(lambda being_repaired: None)]
        writer.reserve(max(ids, default=0))
        stays = iter(_longest_rise(ids))

        def move(line: bytes) -> bytes:
            nonlocal moved
            writer.move_aside(line)
            moved += 1
            return b""

        def keep_rising(record: Record) -> Record | None:
            if next(stays):
                return record
            move(records.to_line(record))
            return None

        writer.rewrite(keep_rising, edit_damaged=move)
    return moved


def _longest_rise(ids: list[int]) -> list[bool]:
    """Which ids belong to a longest rising subsequence, so that one that is too high costs only its own message."""
    lowest: list[int] = []
    lengths = []
    # Backwards, so that of two messages with one id the earlier stays.
    for id in reversed(ids):
        lengths.append(length := bisect_left(lowest, -id))
        lowest[length : length + 1] = [-id]
    wanted, stays = len(lowest) - 1, []
    for length in reversed(lengths):
        stays.append(length == wanted)
        wanted -= stays[-1]
    return stays


def _excess(snapshot: Snapshot, keep: int, on_error: OnError) -> int:
    return max(sum(1 for _ in snapshot.records_backward(on_error)) - keep, 0)


def _trace_masker(texts: list[str]) -> Masker:
    """Masks each whole text, and each word of one that could be a key."""
    words = (word for text in texts for word in re.findall(r"[\w+/=-]{12,}", text) if not word.isalpha())
    traces = {trace for trace in (*map(str.strip, texts), *words) if len(trace) >= _MIN_TRACE}

    def find(text: str) -> Iterator[Span]:
        for trace in traces:
            start = -1
            while (start := text.find(trace, start + 1)) >= 0:
                yield start, start + len(trace)

    return Masker(find, traces)


def _is_taken_from(title: str, texts: list[str]) -> bool:
    title = " ".join(title.rstrip(".… ").split())
    return any(title in " ".join(text.split()) for text in texts)
