"""What the editors' formats share: folders given as URIs, optional lists, tags, and sessions' dates."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from llmhist.fields import Record
from llmhist.importers.conversation import Conversation
from llmhist.importers.files.side_files import side_record
from llmhist.importers.parsing import fields
from llmhist.text.jsontext import Unreadable


def path_of(uri: object) -> str | None:
    """The path in a URI, or in VS Code's object for one. A plain path stays as it is."""
    if isinstance(uri, dict):
        path = fields.label(uri, "fsPath", "path")
    elif isinstance(uri, str):
        start = re.match(r"[a-z][a-z+-]+://[^/]*", uri)
        path = unquote(uri[start.end() :]) if start else uri
    else:
        return None
    return re.sub(r"^/(?=[A-Za-z]:)", "", path) if path else None


def workspace_folder(storage: Path) -> str | None:
    """The project of a folder in `workspaceStorage`. For one with several roots, the folder of its workspace file."""
    facts = side_record(storage / "workspace.json", under=storage)
    folder, _, file = (path_of(facts.get("workspace")) or "").rpartition("/")
    return path_of(facts.get("folder")) or (folder if file.endswith(".code-workspace") else None)


def objects(value: object) -> list[Record]:
    """The objects in an array of optional facts: none if it is no array."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first_object(value: object) -> Record:
    return next(iter(objects(value)), {})


def between(text: str, opening: str, closing: str) -> str | None:
    """What stands from the first opening to the last closing, since what a person typed may hold either."""
    start, end = text.find(opening), text.rfind(closing)
    return text[start + len(opening) : end].strip() if 0 <= start < end else None


def dated(conversations: Iterator[Conversation], started: datetime | None) -> Iterator[Conversation]:
    """Set the start, which is part of a session's name, where the first message's time may come or go."""
    return (replace(conversation, started=started) for conversation in conversations)


def role_in(message: Record, *known: str) -> str:
    """A message's role, which must be one of these."""
    fields.require(message, "role")
    if message["role"] not in known:
        raise Unreadable("`role` is not a known one")
    return str(message["role"])
