"""How a message's format divides a run into messages, which decides what a blank one or one with no tokens means."""

from functools import cache
from typing import Literal

from llmhist.message import Message

Division = Literal["plain", "transcript", "run"]


def division_of(message: Message) -> Division:
    """`plain`: each message stands by itself.

    `transcript`: an agent's, where a prompt that was typed while it worked is answered under a later one.
    `run`: a log's run or request, whose last message holds the ending and the tokens of all.
    """
    return (
        "plain" if message.source in ("llmhist", "jsonl", "openai", "sharegpt", "llm") else _of_format(message.source)
    )


@cache
def _of_format(source: str) -> Division:
    from llmhist.importers.registry import FORMATS

    row = FORMATS.get(source)
    folder = ((row and (row.json or row.sqlite or row.text)) or "").partition(".")[0]
    return "run" if folder == "logs" else "transcript" if folder in ("agents", "editors") else "plain"
