"""`llmhist __names sessions|providers`: what the completion scripts offer, a name a line.

It runs at every Tab, so it reads no message, and never complains into the line that is being typed.
"""

from contextlib import suppress

from llmhist import LlmhistError
from llmhist.cli import output, status
from llmhist.config import Config
from llmhist.providers import provider_names
from llmhist.reading import locate
from llmhist.reading.opening import session_exists
from llmhist.text.safe import safe


def print_names(arguments: list[str]) -> int:
    try:
        names = provider_names(Config()) if arguments == ["providers"] else _session_names(Config())
    except LlmhistError:
        return status.ERROR
    with output.optional():
        output.write("".join(f"{name}\n" for name in names if _can_be_typed(name)))
    return status.OK


def _session_names(config: Config) -> list[str]:
    names = []
    for file in locate.in_history(config):
        with suppress(LlmhistError):
            if session_exists(file):
                names.append(file.name)
    return names


def _can_be_typed(name: str) -> bool:
    return name == safe(name) and "\n" not in name and "\t" not in name
