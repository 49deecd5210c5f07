"""OpenAI-style `messages`: training sets, request logs, batch files, and bare arrays of messages."""

from collections.abc import Iterator
from itertools import pairwise

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation, Entry
from llmhist.importers.parsing import dialogue, fields
from llmhist.importers.parsing.keys import Distinct
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.turns import Turn, conversation, pair
from llmhist.message import status_of
from llmhist.text.jsontext import Unreadable
from llmhist.text.times import parse_timestamp

NAME = "openai"

_CALLS = ("tool_calls", "function_call", "refusal")


def recognises(record: Record) -> bool:
    messages = _request(record).get("messages")
    if isinstance(messages, list):
        return not messages or any(isinstance(message, dict) and "role" in message for message in messages)
    return _is_message(record) or ("custom_id" in record and "response" in record) or "choices" in record


def read(stream: RecordStream) -> Iterator[Conversation]:
    distinct = Distinct()
    bare: list[Turn] = []
    given: set[int] = set()

    def take(record: Record) -> Conversation | None:
        if _is_message(record):
            _add(bare, record, stream.line)
            return None
        return _conversation(record, stream.line, distinct, given)

    yield from stream.each(take)
    if bare:
        yield conversation(NAME, dialogue.name(None, bare, distinct), pair(bare), None, None)


def _is_message(record: Record) -> bool:
    return "role" in record and "messages" not in record and not record.keys().isdisjoint(("content", *_CALLS))


def _request(record: Record) -> Record:
    inner = record.get("request") or record.get("body")
    return inner if isinstance(inner, dict) and "messages" not in record else record


def _conversation(record: Record, line: int | None, distinct: Distinct, given: set[int]) -> Conversation:
    request, replies = _request(record), _replies(record)
    if not replies and "messages" not in request:
        raise Unreadable(
            "the request failed, and has no response" if "custom_id" in record else "`messages` is missing"
        )
    earlier: list[Turn] = []
    turns: list[Turn] = []
    for message in fields.children(request, "messages"):
        _add(turns, message, line)
    if "response" in record or replies:
        last = max((place for place, turn in enumerate(turns) if turn.role == "user"), default=0)
        earlier = _not_given(turns[:last], given)
        turns = [turn for turn in turns[last:] if turn.role == "user" or _words(turn) not in given]
        for reply in replies:
            _add(turns, {**reply, "role": "assistant"}, line)
        given.update(map(_words, earlier + turns))
    started = parse_timestamp(record.get("startTime") or record.get("timestamp") or record.get("created"))
    for turn in turns:
        turn.model = fields.label(request, "model") or fields.label(record, "model")
        turn.time = parse_timestamp(record.get("endTime")) or started
    name = dialogue.name(fields.label(record, "id", "custom_id"), earlier + turns, distinct)
    # A batch's output has no prompt, and an empty response in it must still be seen.
    entries = pair(earlier + turns) or ([Entry("", "", "", line=line)] if replies else [])
    for entry in entries[-1:]:
        entry.status = next(filter(None, map(status_of, replies)), None)
        entry.system = _instructions(request)
    return conversation(NAME, name, entries, started, fields.label(record, "title"))


def _not_given(history: list[Turn], given: set[int]) -> list[Turn]:
    """Each request repeats the history. Of that, only the exchanges that no earlier record has given are new."""
    starts = [place for place, turn in enumerate(history) if turn.role == "user" or not place]
    exchanges = (history[start:stop] for start, stop in pairwise([*starts, len(history)]))
    return [turn for each in exchanges if any(_words(turn) not in given for turn in each) for turn in each]


def _words(turn: Turn) -> int:
    return hash((turn.role, turn.text.strip()))


def _instructions(request: Record) -> str:
    messages = [each for each in request.get("messages") or () if each.get("role") in ("system", "developer")]
    return "\n".join(str(text) for text in (request.get("system"), *(each.get("content") for each in messages)) if text)


def _replies(record: Record) -> list[Record]:
    if isinstance(record.get("response"), str):
        return [{"content": record["response"]}]
    response = fields.child(record, "response")
    body = fields.child(response, "body") or response or record
    if "choices" in body:
        choices = fields.children(body, "choices")
        return [fields.child(each, "message") | {"finish_reason": each.get("finish_reason")} for each in choices]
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
