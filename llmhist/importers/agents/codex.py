"""Codex CLI's rollouts: bare items, then events beside items, then `item_completed` events beside items.

Events hold what the person saw, while items are what the model was sent, injected context and all. So items count only
where there are no events. Keys come from the prompts' text, the one thing that all three shapes share: they outlive a
migration, and the file of a reverted thread, which has the same id, can't take the place of other messages.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.turns import Turn, conversation, pair, role_of
from llmhist.text.jsontext import Unreadable
from llmhist.text.times import parse_timestamp

NAME = "codex"

_INJECTED = (
    r"\s*(?:<(?:environment_context|user_instructions|subagent_notification|turn_aborted|user_shell_command|skill)>"
    r"|</?image(?: name=[^>]*)?>\s*$|# AGENTS\.md instructions)"
)
_IDE_HEADING = "## My request for Codex:"

Shape = Literal["bare", "event", "completed", "item"]


def recognises(record: Record) -> bool:
    if record.get("type") in ("session_meta", "turn_context", "event_msg", "response_item"):
        return "payload" in record
    if record.get("type") == "message":
        return "role" in record and "content" in record
    return "record_type" in record or (_is_old_header(record) and "instructions" in record)


def read(stream: RecordStream) -> Iterator[Conversation]:
    rollout = _Rollout()
    said = []
    for shape, turn in stream.each(rollout.take):
        turn.line = stream.line
        said.append((shape, turn))
    yield conversation(NAME, rollout.id, pair(_once_each(said)), rollout.started, rollout.title)


class _Rollout:
    def __init__(self) -> None:
        self.id: str | None = None
        self.started: datetime | None = None
        self.title: str | None = None
        self._model: str | None = None

    def take(self, record: Record) -> tuple[Shape, Turn] | None:
        kind, payload = fields.string(record, "type"), fields.child(record, "payload")
        if kind == "session_meta" or _is_old_header(record):
            # A fork goes on with a copy of its parent's header.
            if not self.id:
                self.id = fields.label(payload or record, "id")
                self.started = parse_timestamp(payload.get("timestamp") or record.get("timestamp"))
        elif kind == "turn_context":
            self._model = fields.label(payload, "model") or self._model
        elif payload.get("type") == "thread_name_updated":
            self.title = fields.label(payload, "thread_name")
        elif not kind and "record_type" not in record:
            raise Unreadable("`type` is missing")
        elif said := _said(kind, record, payload):
            turn = said[1]
            turn.time, turn.model = parse_timestamp(record.get("timestamp")), self._model
            if turn.role == "user" and turn.text.lstrip().startswith("#") and _IDE_HEADING in turn.text:
                turn.text = turn.text.partition(_IDE_HEADING)[2].strip()
            return said if turn.counts else None
        return None


def _is_old_header(record: Record) -> bool:
    return "id" in record and "timestamp" in record and record.keys() <= {"id", "timestamp", "instructions", "git"}


def _said(kind: str, record: Record, payload: Record) -> tuple[Shape, Turn] | None:
    if kind == "message":
        return "bare", _item(record)
    if kind not in ("event_msg", "response_item"):
        return None
    fields.require(payload, "type")
    if kind == "response_item":
        return ("item", _item(payload)) if payload["type"] == "message" else None
    if role := role_of(payload["type"], "user_message", "agent_message"):
        fields.require(payload, "message")
        return "event", Turn(role, fields.string(payload, "message"))
    item = fields.child(payload, "item") if payload["type"] == "item_completed" else {}
    if role := role_of(item.get("type"), "UserMessage", "AgentMessage"):
        fields.require(item, "content")
        return "completed", Turn(role, "\n".join(fields.texts(item, "content")))
    return None


def _item(item: Record) -> Turn:
    fields.require(item, "role", "content")
    role, texts = role_of(item["role"]), fields.texts(item, "content")
    texts = [text for text in texts if role != "user" or not re.match(_INJECTED, text)]
    return Turn(role if texts else None, "\n".join(texts))


def _once_each(said: list[tuple[Shape, Turn]]) -> Iterator[Turn]:
    """Drop the copies. A prompt's answers come from items only if no event has one."""
    has_events = any(shape in ("event", "completed") and turn.role == "user" for shape, turn in said)
    previous: tuple[Shape, Turn] | None = None
    spares: list[Turn] = []
    is_answered = False
    for shape, turn in said:
        if shape == "item" and turn.role == "assistant":
            spares.append(turn)
            continue
        is_copy = previous and previous[0] != shape and (previous[1].role, previous[1].text) == (turn.role, turn.text)
        if is_copy or (shape == "item" and has_events):
            continue
        if turn.role == "user":
            yield from () if is_answered else spares
            spares = []
        previous, is_answered = (shape, turn), turn.role == "assistant"
        yield turn
    yield from () if is_answered else spares
