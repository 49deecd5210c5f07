"""A session in forms that other programs read."""

from collections.abc import Iterable, Iterator
from typing import Literal

from llmhist.errors import InputError
from llmhist.message import Message
from llmhist.text import jsontext
from llmhist.text.fences import open_fence
from llmhist.text.times import format_timestamp

ExportFormat = Literal["markdown", "jsonl", "openai"]


def export(
    format: ExportFormat, messages: Iterable[Message], title: str, system: str | None, *, with_calls: bool
) -> Iterator[str]:
    match format:
        case "markdown":
            return _markdown(messages, title, system)
        case "jsonl":
            return (_json(message.to_dict()) + "\n" for message in messages)
        case "openai":
            return _openai(messages, system)
    raise InputError(f"`{format}` is not an export format; choose from markdown, jsonl and openai")


def _markdown(messages: Iterable[Message], title: str, system: str | None) -> Iterator[str]:
    yield f"# {_plain(title)}\n"
    if system:
        yield f"\n**System prompt**\n\n{_closed(system)}"
    for message in messages:
        facts = (str(message.ref), format_timestamp(message.timestamp), message.model, *message.marks)
        yield f"\n## {_plain(' · '.join(filter(None, facts)))}\n"
        yield f"\n**Prompt**\n\n{_closed(message.prompt)}\n**Response**\n\n{_closed(message.response)}"


def _openai(messages: Iterable[Message], system: str | None) -> Iterator[str]:
    """One conversation on one line. A branch has no place in a straight list of turns."""

    def turns() -> Iterator[tuple[str, str | None]]:
        yield "system", system
        for message in messages:
            if "branch" not in message.marks:
                yield from (("user", message.prompt), ("assistant", message.response))

    yield '{"messages":['
    for index, (role, content) in enumerate(turn for turn in turns() if turn[1]):
        yield ("," if index else "") + _json({"role": role, "content": content})
    yield "]}\n"


def _json(value: object) -> str:
    return jsontext.encode(value).decode()


def _plain(text: str) -> str:
    """One line in which nothing is markup."""
    return "".join(f"\\{char}" if char in "\\`*_[]<>#&" else char for char in " ".join(text.split()))


def _closed(text: str) -> str:
    """A response that was cut inside a code fence must not swallow the messages after it."""
    fence = open_fence(text)
    return text.removesuffix("\n") + "\n" + (f"{fence}\n" if fence else "")
