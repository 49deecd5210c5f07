"""The records of a JSON document of any size, one at a time.

They are built from ijson's events. Its own `items` is faster, but can't refuse deep nesting before it has built it all,
and must be told beforehand whether the records are at the top or in a wrapper.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from llmhist.importers.files.streams import CHUNK
from llmhist.text import jsontext
from llmhist.text.jsontext import MAX_DEPTH, Unreadable

WRAPPER = "conversations"
_CONVERSATION_KEYS = frozenset(
    ["mapping", "current_node", "chat_messages", "chat", "history", "messages", "responses", WRAPPER]
)

# It may find too much, never too little. Mending looks at every escape, which is too slow for every piece.
_LONE_SURROGATE = rb"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|[c-fC-F](?<!(?<!\\)\\u[dD][89abAB]..\\u..))"

Event = tuple[str, Any]


def is_conversation(value: object) -> bool:
    """Tell an item of a wrapper from a ShareGPT turn, which lies under the same key."""
    return isinstance(value, dict) and not _CONVERSATION_KEYS.isdisjoint(value)


def values(file: IO[bytes], lines: dict[int, int] | None = None) -> Iterator[Any]:
    """Yield the items of top-level arrays and of wrappers, and other top-level values. A fault is the last value.

    `lines` is kept filled with the line of each string in the latest value, by the string's `id`. That is slower.
    """
    try:
        if lines is None:
            yield from _build(chain.from_iterable(events for _, events in _events(file, by_line=False)))
            return
        for value in _build(_noting(_events(file, by_line=True), lines)):
            yield value
            lines.clear()
    except Unreadable as fault:
        yield fault


def _noting(batches: Iterator[tuple[int, list[Event]]], lines: dict[int, int]) -> Iterator[Event]:
    for line, events in batches:
        for event in events:
            if event[0] == "string":
                lines[id(event[1])] = line
            yield event


def _build(events: Iterator[Event]) -> Iterator[Any]:
    # One loop with no calls in it, since it runs for every token of a gigabyte.
    outer: list[tuple[Any, str | None]] = []
    container: Any = None
    key: str | None = None
    is_wrapper = False
    for event, value in events:
        if event == "map_key":
            key = value
            continue
        if event == "start_map" or event == "start_array":
            outer.append((container, key))
            container, key = {} if event == "start_map" else [], None
            if len(outer) > MAX_DEPTH:
                raise Unreadable(jsontext.TOO_DEEP)
            continue
        if event == "end_map" or event == "end_array":
            value = container
            container, key = outer.pop()
        elif event == "number" and type(value) is not int:
            value = float(value)

        if key is not None:
            container[key] = value
        elif not outer:
            rest = value[WRAPPER] if is_wrapper else value
            yield from rest if type(rest) is list else [rest]
            is_wrapper = False
        elif len(outer) == 1:
            yield value
        elif len(outer) == 2 and outer[1][1] == WRAPPER and is_conversation(value):
            is_wrapper = True
            yield value
        else:
            container.append(value)


def _events(file: IO[bytes], *, by_line: bool) -> Iterator[tuple[int, list[Event]]]:
    """Yield batches of events, each after its line if `by_line`. The parser tells no positions, so it is fed lines."""
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    held = file.read(len(BOM_UTF8)).removeprefix(BOM_UTF8)
    unparsed, is_last, line = 0, False, 1
    while not is_last:
        # The parser starts an unfinished token over with each piece, so the pieces grow with it.
        more = file.read(max(CHUNK, unparsed // 4))
        is_last = not more
        piece, held = (held, b"") if is_last else _split(held + more)
        unparsed += len(more)
        if re.search(_LONE_SURROGATE, piece):
            piece = jsontext.mend_surrogates(piece)
        parts = piece.splitlines(keepends=True) if by_line else [piece]
        for part in [*filter(None, parts), *[b""] * is_last]:
            cause = _parse(parser, part)
            if events:
                unparsed = len(held)
                yield line, events
                events.clear()
            if cause:
                raise Unreadable(jsontext.encoding_fault(piece) or cause)
            line += part.endswith(b"\n")
        if unparsed > jsontext.MAX_MESSAGE_BYTES:
            raise Unreadable(jsontext.TOO_LARGE)


def _parse(parser: Any, piece: bytes) -> str | None:
    """Feed the parser, or close it with no bytes, and say why it failed. Its own words would quote the text."""
    from ijson import JSONError

    cause = "not JSON, so the rest can't be read; look for a stray comma, a comment or NaN"
    try:
        if piece:
            parser.send(piece)
        else:
            cause = "the JSON is cut short"
            parser.send(b"\n")  # Closing alone passes over an unfinished string at the top level.
            parser.close()
    except (JSONError, ValueError, ArithmeticError):
        return cause
    except SystemError:
        # ijson's C backend then leaves an event with a null pointer in it, so the events must not be read.
        raise Unreadable("not JSON: a number has too many digits") from None
    return None


def _split(data: bytes) -> tuple[bytes, bytes]:
    """Split after the last byte that can't be in the middle of a character, an escape or a surrogate pair."""
    end = max(map(data.rfind, b'" ,[')) + 1
    return data[:end], data[end:]
