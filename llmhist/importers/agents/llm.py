"""The model calls that simonw/llm logs, as `llm logs --json` prints them and as llm_database.py reads them."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.parsing import fields
from llmhist.importers.parsing.stream import RecordStream
from llmhist.importers.parsing.turns import Turn, conversation, pair
from llmhist.importers.parsing.usage import usage
from llmhist.text.times import parse_timestamp

NAME = "llm"

_ULID_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def recognises(record: Record) -> bool:
    # Our own output keeps a record's unknown keys, and adds `session`.
    is_call = "datetime_utc" in record and "conversation_id" in record and "prompt" in record and "response" in record
    return is_call and "session" not in record


def read(stream: RecordStream) -> Iterator[Conversation]:
    for name, group in groupby(stream.each(lambda record: _call(record, stream.line)), itemgetter(0)):
        calls = list(group)
        turns = [turn for _, _, turns in calls for turn in turns]
        yield conversation(NAME, name, pair(turns), _time_in(name) or turns[0].time, calls[0][1])


def _call(record: Record, line: int | None) -> tuple[str | None, str | None, list[Turn]]:
    """A call's conversation, title and turns. One with no prompt goes on with a tool chain."""
    fields.require(record, "prompt", "response", "datetime_utc")
    name, time = fields.label(record, "id"), parse_timestamp(record["datetime_utc"])
    prompt, response = fields.string(record, "prompt"), fields.string(record, "response")
    model, counts = (
        fields.label(record, "resolved_model", "model"),
        usage(record, "input_tokens", "output_tokens"),
    )
    turns = [
        Turn("user" if prompt else None, prompt, name, time, line=line),
        Turn("assistant", response, name, time, model, counts, line=line),
    ]
    return fields.label(record, "conversation_id", "id"), fields.label(record, "conversation_name"), turns


def _time_in(ulid: str | None) -> datetime | None:
    """When a conversation began, which its first call can't tell: `llm logs` prints only the last few."""
    if not ulid or not re.fullmatch(f"[{_ULID_DIGITS}]{{26}}", ulid.lower()):
        return None
    return parse_timestamp(sum(_ULID_DIGITS.index(digit) << 5 * n for n, digit in enumerate(ulid.lower()[9::-1])))
