"""Printers for pipes and scripts."""

from __future__ import annotations

import re
from string import Formatter
from typing import TYPE_CHECKING, Any

from llmhist import InputError, Message
from llmhist.cli import output
from llmhist.cli.printers.times import local_time
from llmhist.message import Side, fields_of
from llmhist.text import jsontext
from llmhist.text.safe import safe
from llmhist.text.snippets import preview

if TYPE_CHECKING:
    from llmhist import Hit

_PREVIEW_WIDTH = 80


class Printer:
    """A message is printed as a row of a list, as a hit, or whole. Unless a printer says more, all are alike."""

    def row(self, message: Message) -> None:
        raise NotImplementedError

    def hit(self, hit: Hit) -> None:
        self.row(hit.message)

    def whole(self, message: Message, side: Side) -> None:
        self.row(message)

    def summary(self, text: str) -> None:
        """A last line, for people only."""


class PlainPrinter(Printer):
    def row(self, message: Message) -> None:
        self._columns(message, preview(message.prompt, _PREVIEW_WIDTH), preview(message.response, _PREVIEW_WIDTH))

    def hit(self, hit: Hit) -> None:
        previews = (
            preview(getattr(hit.message, side), _PREVIEW_WIDTH, next(hit.spans(side), None))
            for side in fields_of("both")
        )
        self._columns(hit.message, *previews)

    def whole(self, message: Message, side: Side) -> None:
        if side != "both":
            output.write(output.with_newline(getattr(message, side)))
            return
        heading = "  ".join(
            filter(None, (str(message.ref), local_time(message.timestamp), message.model, *message.marks))
        )
        prompt, response = output.with_newline(message.prompt), output.with_newline(message.response)
        output.write(f"=== {one_line(heading)}\n--- prompt\n{prompt}--- response\n{response}\n")

    def _columns(self, message: Message, *previews: str) -> None:
        write_columns(str(message.ref), _stored_timestamp(message.to_dict()), *previews)


class JsonPrinter(Printer):
    def row(self, message: Message) -> None:
        write_json(message.to_dict())

    def hit(self, hit: Hit) -> None:
        write_json(hit.message.to_dict() | {"matches": [match._asdict() for match in hit.matches]})


class TemplatePrinter(Printer):
    FIELDS = (
        *("ref", "session", "id", "timestamp", "time", "prompt", "response", "model", "status", "duration_ms"),
        *("usage", "input_tokens", "output_tokens", "new_topic", "redacted", "origin"),
    )

    def __init__(self, template: str) -> None:
        escapes = {"\\n": "\n", "\\t": "\t", "\\\\": "\\"}
        try:
            self._parts = list(Formatter().parse(re.sub(r"\\[nt\\]", lambda escape: escapes[escape[0]], template)))
        except ValueError as error:
            raise InputError(f"--format: {error}; a brace itself is written twice") from None
        for _, name, spec, conversion in self._parts:
            if name is not None and (name not in self.FIELDS or spec or conversion):
                raise InputError(f"--format takes only these fields, each alone in braces: {', '.join(self.FIELDS)}")

    def row(self, message: Message) -> None:
        output.write_text(
            "".join(text + (_field(message, name) if name else "") for text, name, *_ in self._parts) + "\n"
        )


def write_json(value: object) -> None:
    text = jsontext.encode(value).decode()
    if output.on_terminal():
        # JSON leaves some controls raw. Escaping them changes nothing for a parser.
        text = "".join(
            char if char == shown else f"\\u{ord(char):04x}" for char, shown in zip(text, safe(text), strict=True)
        )
    output.write(text + "\n")


def write_columns(*columns: str) -> None:
    output.write("\t".join(map(one_line, columns)) + "\n")


def one_line(text: str) -> str:
    return text if text.isprintable() else safe(text).replace("\t", " ").replace("\n", " ")


def _field(message: Message, name: str) -> str:
    if name == "ref":
        return str(message.ref)
    if name == "time":
        return local_time(message.timestamp)
    value = (message.usage or {} if name.endswith("_tokens") else message.to_dict()).get(name)
    return "" if value is None else value if isinstance(value, str) else jsontext.encode(value).decode()


def _stored_timestamp(record: dict[str, Any]) -> str:
    return "" if record.get("timestamp") is None else str(record["timestamp"])
