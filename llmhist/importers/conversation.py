"""What every importer yields."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from llmhist.message import Record


@dataclass(slots=True)
class Entry:
    """A message as another tool holds it, before it has an id."""

    key: str
    """Names it within its conversation: the same in every later export, also once its response has grown.

    A prompt's first answer has the prompt's key, and each regenerated answer has one of its own.
    """
    prompt: str
    response: str
    timestamp: datetime | None = None
    model: str | None = None
    usage: dict[str, int] | None = None
    """`input_tokens` and `output_tokens`."""
    branch: bool = False
    """It was edited or regenerated away: searchable, but never sent as context."""
    line: int | None = None
    """Where it starts, in a file that has a record a line."""
    record: Record | None = None
    """For a JSON-lines log or session, the whole line, so that its `id`, `session` and other keys carry over."""
    status: str | None = None
    system: str | None = None
    """The instructions that a log holds beside it. They are there to be checked, and are not imported."""


@dataclass(slots=True)
class Conversation:
    source: str
    """The format's name."""
    id: str
    """The same in every later export, wherever the file lies. It holds no message text, and may recur in a file."""
    entries: Iterable[Entry]
    """Oldest first. A list, except for a log, which streams: use it up before taking the next conversation."""
    started: datetime | None = None
    """Part of the session's name, so it must not change as the conversation grows."""
    title: str | None = None
    system: str | None = None
