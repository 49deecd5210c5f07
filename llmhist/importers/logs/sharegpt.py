"""ShareGPT data sets, and preference sets whose last answers lie under `chosen` and `rejected`."""

from collections.abc import Iterator

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import dialogue, fields
from llmhist.importers.parsing.keys import Distinct
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.trees import pair_tree
from llmhist.importers.parsing.turns import Turn, conversation

NAME = "sharegpt"


def recognises(record: Record) -> bool:
    return isinstance(record.get("conversations"), list)


def read(stream: RecordStream) -> Iterator[Conversation]:
    distinct = Distinct()
    return stream.each(lambda record: _conversation(record, stream.line, distinct))


def _conversation(record: Record, line: int | None, distinct: Distinct) -> Conversation:
    fields.require(record, "conversations")
    shared = _turns(fields.children(record, "conversations"), line)
    chosen, rejected = (_turns(_ending(record, key), line) for key in ("chosen", "rejected"))
    name = dialogue.name(fields.label(record, "id"), [*shared, *chosen, *rejected], distinct)
    nodes: dict[str, Turn] = {}
    fork = _link(nodes, shared, None)
    current = _link(nodes, chosen, fork)
    _link(nodes, rejected, fork)
    return conversation(NAME, name, pair_tree(nodes, current), None, None)


def _ending(record: Record, key: str) -> list[Record]:
    ending = record.get(key)
    if isinstance(ending, str):
        return [{"from": "gpt", "value": ending}]
    return [ending] if isinstance(ending, dict) else fields.children(record, key)


def _turns(messages: list[Record], line: int | None) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        speaker, words = ("role", "content") if "role" in message and "from" not in message else ("from", "value")
        fields.require(message, speaker, words)
        if role := dialogue.role_after(turns, fields.string(message, speaker)):
            turns.append(Turn(role, "\n".join(fields.texts(message, words)), line=line))
    return turns


def _link(nodes: dict[str, Turn], turns: list[Turn], parent: str | None) -> str | None:
    """Hang the turns under `parent`, one below the other, and give the name of the last."""
    for turn in turns:
        turn.parent, parent = parent, str(len(nodes))
        nodes[parent] = turn
    return parent
