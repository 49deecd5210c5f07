"""ChatGPT's export: each conversation is a tree of nodes."""

import re
from collections.abc import Iterator

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.trees import pair_tree
from llmhist.importers.parsing.turns import Turn, conversation, role_of
from llmhist.text import jsontext
from llmhist.text.jsontext import Unreadable
from llmhist.text.times import parse_timestamp

NAME = "chatgpt"

_MARKER = "\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue204]|【[0-9:]+†[^【】]*】"


def recognises(record: Record) -> bool:
    # Some conversations come with no `mapping`.
    return "mapping" in record or ("title" in record and "create_time" in record and "messages" not in record)


def read(stream: RecordStream) -> Iterator[Conversation]:
    return stream.each(_conversation)


def _conversation(record: Record) -> Conversation:
    if not recognises(record):
        raise Unreadable("`mapping` is missing")
    mapping, model = fields.child(record, "mapping"), fields.label(record, "default_model_slug")
    if not all(isinstance(node, dict) for node in mapping.values()):
        raise Unreadable("a node of `mapping` is not an object")
    nodes = {name: _turn(fields.child(node, "message"), model) for name, node in mapping.items()}
    for name, turn in nodes.items():
        turn.id, turn.parent = turn.id or name, fields.label(mapping[name], "parent")
    return conversation(
        NAME,
        fields.label(record, "conversation_id", "id"),
        pair_tree(nodes, fields.label(record, "current_node")),
        parse_timestamp(record.get("create_time")),
        fields.label(record, "title"),
    )


def _turn(message: Record, default_model: str | None) -> Turn:
    if not message:
        return Turn(None)
    author, content, metadata = (fields.child(message, key) for key in ("author", "content", "metadata"))
    fields.require(author, "role")
    role = role_of(fields.string(author, "role"))
    if (
        not role
        or fields.string(message, "recipient") not in ("all", "")
        or fields.string(content, "content_type") not in ("text", "multimodal_text", "")
        or metadata.get("is_visually_hidden_from_conversation")
    ):
        return Turn(None)
    text = "\n".join(fields.texts(content, "parts" if "parts" in content else "text"))
    return Turn(
        role,
        re.sub(_MARKER, _visible, text) if role == "assistant" and not text.isascii() else text,
        fields.label(message, "id"),
        parse_timestamp(message.get("create_time")),
        fields.label(metadata, "model_slug") or default_model,
    )


def _visible(marker: re.Match[str]) -> str:
    """The words that a marker shows: an entity's name or a link's text. A citation shows none."""
    kind, _, rest = (marker[1] or "").partition("\ue202")
    shown = rest.partition("\ue202")[0]
    if not kind.endswith("entity"):
        return shown if kind == "url" else ""
    try:
        entity = jsontext.decode(shown.encode())
    except Unreadable:
        return shown
    return entity[1] if isinstance(entity, list) and len(entity) > 1 and isinstance(entity[1], str) else shown
