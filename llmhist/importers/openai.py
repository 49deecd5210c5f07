"""OpenAI-style `messages`: training sets, request logs, batch files, and bare arrays of messages."""

from collections.abc import Iterator

from llmhist.importers import dialogue, fields
from llmhist.importers.conversation import Conversation
from llmhist.importers.keys import Distinct
from llmhist.importers.source import Source
from llmhist.importers.turns import Turn, conversation, pair
from llmhist.jsontext import Unreadable
from llmhist.message import Record, parse_timestamp

NAME = "openai"

_CALLS = ("tool_calls", "function_call", "refusal")


def recognises(record: Record) -> bool:
    messages = _request(record).get("messages")
    if isinstance(messages, list):
        return not messages or any(isinstance(message, dict) and "role" in message for message in messages)
    return _is_message(record) or ("custom_id" in record and "response" in record)


def read(source: Source) -> Iterator[Conversation]:
    distinct = Distinct()
    bare: list[Turn] = []

    def take(record: Record) -> Conversation | None:
        if _is_message(record):
            _add(bare, record, source.line)
            return None
        return _conversation(record, source.line, distinct)

    yield from source.each(take)
    if bare:
        yield conversation(NAME, dialogue.name(None, bare, distinct), pair(bare), None, None)


def _is_message(record: Record) -> bool:
    return "role" in record and "messages" not in record and not record.keys().isdisjoint(("content", *_CALLS))


def _request(record: Record) -> Record:
    inner = record.get("request") or record.get("body")
    return inner if isinstance(inner, dict) and "messages" not in record else record


def _conversation(record: Record, line: int | None, distinct: Distinct) -> Conversation:
    request, replies = _request(record), _replies(record)
    if not replies:
        fields.require(request, "messages")
    turns: list[Turn] = []
    for message in fields.children(request, "messages"):
        _add(turns, message, line)
    if "response" in record or replies:
        # Each request repeats the history, which earlier records have already given.
        turns = [turn for turn in turns if turn.role == "user"][-1:]
        for reply in replies:
            _add(turns, {**reply, "role": "assistant"}, line)
    started = parse_timestamp(record.get("startTime") or record.get("timestamp") or record.get("created"))
    for turn in turns:
        turn.model = fields.label(request, "model") or fields.label(record, "model")
        turn.time = parse_timestamp(record.get("endTime")) or started
    name = dialogue.name(fields.label(record, "id", "custom_id"), turns, distinct)
    return conversation(NAME, name, pair(turns), started, fields.label(record, "title"))


def _replies(record: Record) -> list[Record]:
    if isinstance(record.get("response"), str):
        return [{"content": record["response"]}]
    response = fields.child(record, "response")
    body = fields.child(response, "body") or response or record
    if "choices" in body:
        return [fields.child(choice, "message") for choice in fields.children(body, "choices")]
    if response and "content" not in body and "error" not in body:
        raise Unreadable("`response` has no `choices`")
    return [body] if response and "content" in body else []


def _add(turns: list[Turn], message: Record, line: int | None) -> None:
    fields.require(message, "role")
    role = dialogue.role_after(turns, fields.string(message, "role"))
    if not role:
        return
    if not any(key in message for key in _CALLS):
        fields.require(message, "content")
    text = "\n".join(fields.texts(message, "content")) or fields.string(message, "refusal")
    if text or not any(block.get("type") == "tool_result" for block in fields.blocks(message, "content")):
        turns.append(Turn(role, text, line=line))
