"""Refs and ranges as they are typed: `SESSION:ID`, `ID`, or either with `-ID` after it."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from llmhist.config import Config
from llmhist.errors import InputError, NoMessageError, OnError
from llmhist.message import Message
from llmhist.reading import locate
from llmhist.reading.locate import SessionFile
from llmhist.reading.messages import get_message, read_messages
from llmhist.reading.opening import session_exists

_IDS = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


class TypedRef(NamedTuple):
    session: str | None
    """None if only ids were given."""
    first: int
    last: int


def parse_ref(ref: str) -> TypedRef:
    name, colon, ids = ref.rpartition(":")
    if not (numbers := _IDS.fullmatch(ids)):
        hint = f"; `llmhist list -s {ref}` lists a session's messages" if re.fullmatch(r"\w[\w-]*", ref) else ""
        raise InputError(f"`{ref}` is not a ref; write ID, SESSION:ID or a range such as work:5-9{hint}")
    first, last = int(numbers[1]), int(numbers[2] or numbers[1])
    if last < first:
        raise InputError(f"the range `{ref}` ends before it starts")
    return TypedRef(name if colon else None, first, last)


def existing_session(config: Config, name: str) -> SessionFile:
    """The session of this name or path, else the one that it is a short name of."""
    from llmhist.reading.short_names import expand

    file = locate.resolve(config, name)
    if name == locate.DEFAULT or session_exists(file):
        return file
    if expanded := expand(config, name):
        return expanded
    raise locate.not_found(file)


def lasting_name(file: SessionFile) -> str:
    """A name for a session that leads back to it from any working folder."""
    return (
        os.path.abspath(file.path) if "/" in file.name or os.sep in file.name or file.name == file.path else file.name
    )


def messages_in(file: SessionFile, first: int, last: int, on_error: OnError) -> Iterator[Message]:
    """At least one, or NoMessageError. Ids may be gone from within a range, and a log's may repeat."""
    message = None
    for message in read_messages(file, on_error, start_id=first, end_id=last):
        yield message
    if message is None and first == last:
        # This tells an id that is gone from one that may be a damaged line.
        yield get_message(file, first, on_error)
    elif message is None:
        raise NoMessageError(f"no messages in {file.name}:{first}-{last}")
