"""Which format a file's records are in."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Protocol

from llmhist.errors import ReadError
from llmhist.importers.agents import claude_code, codex, gemini_cli, llm
from llmhist.importers.apps import chatgpt, claude_ai, open_webui
from llmhist.importers.conversation import Conversation
from llmhist.importers.files.records import NotAnObject
from llmhist.importers.logs import jsonl, openai, sharegpt
from llmhist.importers.parsing.stream import RecordStream, UnknownFormat
from llmhist.message import Record
from llmhist.text.jsontext import Unreadable

Numbered = tuple[int, Record | Unreadable]


class Format(Protocol):
    """A format's module."""

    NAME: str

    def recognises(self, record: Record) -> bool: ...

    def read(self, stream: RecordStream) -> Iterator[Conversation]: ...


# In the order of recognition: a format comes before those whose keys it also has.
_MODULES: list[Format] = [llm, jsonl, chatgpt, claude_ai, open_webui, gemini_cli, codex, claude_code, sharegpt, openai]
_BY_NAME = {module.NAME: module for module in _MODULES}
FORMATS = tuple(sorted(_BY_NAME))
_LOOKAHEAD = 100
NO_CHATS = "no chats in a known format"
REMEDY = "give a chat export, a transcript, or JSON lines with the keys `prompt` and `response`"


def conversations(stream: RecordStream) -> Iterator[Conversation]:
    records = iter(stream.records)
    early: list[Numbered] = []
    found = _BY_NAME.get(stream.options.format or "")
    for numbered in islice(records, 0 if found else _LOOKAHEAD):
        early.append(numbered)
        if found := _format_of(numbered[1]):
            break
    if found:
        stream.records = _only(found, chain(early, records))
        yield from found.read(stream)
    elif early:
        raise _refusal(stream, early)


def _format_of(record: Record | Unreadable) -> Format | None:
    return next((module for module in _MODULES if isinstance(record, dict) and module.recognises(record)), None)


def _only(expected: Format, records: Iterable[Numbered]) -> Iterator[Numbered]:
    """Transcripts pass over types that they don't know, which must not hide the records of another format."""
    for number, record in records:
        if isinstance(record, dict) and not expected.recognises(record) and (other := _format_of(record)):
            record = Unreadable(f"a record of the {other.NAME} format, in a file read as {expected.NAME}")
        yield number, record


def _refusal(stream: RecordStream, early: list[Numbered]) -> ReadError:
    objects = [record for _, record in early if isinstance(record, dict)]
    faults = [(number, record) for number, record in early if isinstance(record, Unreadable)]
    damage = [(number, fault) for number, fault in faults if not isinstance(fault, NotAnObject)]
    if damage and stream.starts_as_json:
        stream.number, fault = damage[0]
        return stream.error(fault)
    if not objects:
        return UnknownFormat(
            stream.path, f"{NO_CHATS}: it {'is not JSON' if damage else 'holds no JSON objects'}; {REMEDY}"
        )
    if "data_files" in objects[0] or re.fullmatch(r"manifest-.*\.json", os.path.basename(stream.path)):
        return UnknownFormat(
            stream.path,
            "a Claude.ai download manifest holds links, not chats; download the zips that it lists, and import those",
        )
    # A key that doesn't look like a field's name may be text.
    names = [f"`{key}`" for key in objects[0] if re.fullmatch(r"[\w$][A-Za-z_ ]{0,23}\d?", key)][:12]
    return UnknownFormat(stream.path, f"{NO_CHATS}: its keys are {', '.join(names) or 'not known ones'}; {REMEDY}")
