"""Open WebUI's export: each chat is a tree of messages."""

from collections.abc import Iterator

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.trees import pair_tree
from llmhist.importers.parsing.turns import Turn, conversation, pair, role_of
from llmhist.importers.parsing.usage import usage
from llmhist.text.jsontext import Unreadable
from llmhist.text.times import parse_timestamp

NAME = "open-webui"


def recognises(record: Record) -> bool:
    chat, history = record.get("chat"), record.get("history")
    if isinstance(chat, dict):
        return "history" in chat or "messages" in chat
    return isinstance(history, dict) and "messages" in history


def read(stream: RecordStream) -> Iterator[Conversation]:
    return stream.each(_conversation)


def _conversation(record: Record) -> Conversation:
    if not recognises(record):
        raise Unreadable("`history` is missing")
    chat = fields.child(record, "chat") or record
    history = fields.child(chat, "history")
    messages = fields.child(history, "messages")
    if not all(isinstance(message, dict) for message in messages.values()):
        raise Unreadable("a message of `history` is not an object")
    if nodes := {name: _turn(message, name) for name, message in messages.items()}:
        turns, entries = list(nodes.values()), pair_tree(nodes, fields.label(history, "currentId"))
    else:
        turns = [_turn(message, fields.label(message, "id")) for message in fields.children(chat, "messages")]
        entries = pair(turns)
    # The chat's own id and time are renewed when it is moved to another server, so its messages name it.
    started = min((turn.time for turn in turns if turn.time), default=None)
    return conversation(NAME, None, entries, started, fields.label(record, "title") or fields.label(chat, "title"))


def _turn(message: Record, name: str | None) -> Turn:
    text = "\n".join(fields.texts(message, "content"))
    if text:
        fields.require(message, "role")
    role = role_of(fields.string(message, "role"))
    if role == "assistant":
        text = fields.without(text, "<details type=", "</details>") or _output(message)
    return Turn(
        role,
        text,
        name,
        parse_timestamp(message.get("timestamp")),
        fields.label(message, "model"),
        usage(message.get("usage"), "prompt_tokens", "completion_tokens"),
        fields.label(message, "parentId"),
    )


def _output(message: Record) -> str:
    items = (item for item in fields.children(message, "output") if item.get("type") == "message")
    return "\n\n".join(text for item in items for text in fields.texts(item, "content"))
