"""Gemini CLI's sessions: one object, or a header followed by messages and changes to them."""

from collections.abc import Iterator

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.keys import Distinct
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.trees import pair_tree
from llmhist.importers.parsing.turns import Turn, conversation, role_of
from llmhist.text.jsontext import Unreadable
from llmhist.text.times import parse_timestamp

NAME = "gemini-cli"

_NOT_TYPED = ("<session_context>", "<hook_context>", "<state_snapshot>", "System: Please continue.")
_FILES_HEADING = "--- Content from referenced files ---"
_AFTER_COMPRESSION = "Got it. Thanks for the additional context!"
_ROOT = ""


def recognises(record: Record) -> bool:
    is_message = record.get("type") in ("user", "gemini") and record.keys() >= {"id", "timestamp", "content"}
    return is_message or _is_header(record)


def read(stream: RecordStream) -> Iterator[Conversation]:
    chats = [_Chat(None)]

    def take(record: Record) -> None:
        if _is_header(record) and chats[-1].id != (name := fields.label(record, "sessionId")):
            chats.append(_Chat(name))
        chats[-1].take(record, stream.line)

    stream.feed(take)
    for chat in chats:
        if chat.id or len(chat.nodes) > 1:
            started, title = parse_timestamp(chat.facts.get("startTime")), fields.label(chat.facts, "summary")
            yield conversation(NAME, chat.id, pair_tree(chat.nodes, chat.tip), started, title)


class _Chat:
    """The messages as a tree, in which a rewind moves the tip back and leaves a branch."""

    def __init__(self, id: str | None) -> None:
        self.id = id
        self.facts: Record = {}
        self.nodes = {_ROOT: Turn(None)}
        self.tip = _ROOT
        self._distinct = Distinct()

    def take(self, record: Record, line: int | None) -> None:
        if "$rewindTo" in record:
            if (name := fields.string(record, "$rewindTo")) in self.nodes:
                self.tip = self.nodes[name].parent or _ROOT
        elif "$set" in record or _is_header(record):
            facts = fields.child(record, "$set") if "$set" in record else record
            self.facts |= {key: facts[key] for key in ("startTime", "summary") if key in facts}
            for message in fields.children(facts, "messages"):
                self._put(_turn(message, line), is_mirror="$set" in record)
        else:
            self._put(_turn(record, line), is_mirror=False)

    def _put(self, turn: Turn, is_mirror: bool) -> None:
        """Keep the last version at the first position. A mirror of the model's context can only add to a message."""
        name = turn.id or self._distinct(turn.key)
        known = self.nodes.get(name)
        if not known:
            turn.parent, self.tip = self.tip, name
        elif is_mirror and not (turn.role == known.role == "assistant" and turn.text.startswith(known.text)):
            return
        else:
            turn.parent, turn.time, turn.model = known.parent, known.time or turn.time, turn.model or known.model
        self.nodes[name] = turn


def _is_header(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def _turn(message: Record, line: int | None) -> Turn:
    fields.require(message, "type")
    role = role_of(fields.string(message, "type"), assistant="gemini")
    if role and "content" not in message and "toolCalls" not in message:
        raise Unreadable("`content` is missing")
    if role == "user":
        text = _typed_text(message)
        role = role if text else None
    else:
        text = "".join(_parts(message, "content")) if role else ""
    return Turn(
        role if text != _AFTER_COMPRESSION else None,
        text,
        fields.label(message, "id"),
        parse_timestamp(message.get("timestamp")),
        fields.label(message, "model"),
        line=line,
    )


def _typed_text(message: Record) -> str:
    parts = _parts(message, "displayContent") or _parts(message, "content")
    typed = "".join(part for part in parts if not part.lstrip().startswith(_NOT_TYPED))
    return typed.partition(_FILES_HEADING)[0].strip()


def _parts(message: Record, key: str) -> list[str]:
    """A single part may stand in place of an array of them."""
    content = message.get(key)
    return fields.texts({key: [content]} if isinstance(content, dict) else message, key)
