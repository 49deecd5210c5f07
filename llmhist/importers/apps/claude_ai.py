"""Claude.ai's export, and browser extensions' dumps of one chat."""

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

NAME = "claude-ai"


def recognises(record: Record) -> bool:
    return "chat_messages" in record


def read(stream: RecordStream) -> Iterator[Conversation]:
    return stream.each(_conversation)


def _conversation(record: Record) -> Conversation:
    fields.require(record, "chat_messages")
    nodes: dict[str, Turn] = {}
    distinct = Distinct()
    for message in fields.children(record, "chat_messages"):
        turn = _turn(message, fields.label(record, "model"))
        # Older exports name no parents, and hold only the current branch.
        turn.parent = fields.label(message, "parent_message_uuid") or next(reversed(nodes), None)
        nodes[distinct(turn.key)] = turn
    return conversation(
        NAME,
        fields.label(record, "uuid"),
        pair_tree(nodes, fields.label(record, "current_leaf_message_uuid")),
        parse_timestamp(record.get("created_at")),
        fields.label(record, "name"),
    )


def _turn(message: Record, model: str | None) -> Turn:
    role = role_of(message.get("sender"), user="human")
    if not role:
        raise Unreadable("a message's `sender` is neither `human` nor `assistant`")
    text = "\n\n".join(fields.texts(message, "content")) or _flat_text(message)
    if role == "assistant":
        text = fields.without(text, "<antThinking>", "</antThinking>").strip()
    elif not text.strip():
        # A long paste becomes an attachment, and may be the whole prompt.
        text = "\n\n".join(fields.string(file, "extracted_content") for file in fields.children(message, "attachments"))
    return Turn(role, text, fields.label(message, "uuid"), parse_timestamp(message.get("created_at")), model)


def _flat_text(message: Record) -> str:
    text = fields.string(message, "text")
    if thought := next((fields.label(block, "thinking") for block in fields.blocks(message, "content")), None):
        text = text.replace(thought, "", 1)
    return fields.without(text, "```\nThis block is not supported", "\n```")
