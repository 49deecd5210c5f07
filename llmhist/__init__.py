"""LLM conversation history: send a prompt, then list, walk, find and check what was said."""

from importlib import import_module
from typing import TYPE_CHECKING

from llmhist.errors import (
    ConfigError,
    InputError,
    LlmhistError,
    NoMessageError,
    NotFoundError,
    PatternError,
    ProviderError,
    ReadError,
    WriteError,
)
from llmhist.version import VERSION as __version__

if TYPE_CHECKING:
    from llmhist.checks.gate import Finding, Report
    from llmhist.checks.rules import Rule
    from llmhist.cursor import Cursor
    from llmhist.doctor import Diagnosis
    from llmhist.editing.redaction import Redaction
    from llmhist.history import History
    from llmhist.importing.run import ImportSummary
    from llmhist.message import Message, Ref
    from llmhist.overview import Activity, SessionSummary
    from llmhist.query import Hit, Match
    from llmhist.search import Search
    from llmhist.session import Session

__all__ = [
    "Activity", "ConfigError", "Cursor", "Diagnosis", "Finding", "History", "Hit", "ImportSummary", "InputError",
    "LlmhistError", "Match", "Message", "NoMessageError", "NotFoundError", "PatternError", "ProviderError", "ReadError",
    "Redaction", "Ref", "Report", "Rule", "Search", "Session", "SessionSummary", "WriteError", "__version__",
]  # fmt: skip

# These load when they are first named, so that no command pays for the others.
_MODULES = {
    "Activity": "overview",
    "Cursor": "cursor",
    "Diagnosis": "doctor",
    "Finding": "checks.gate",
    "History": "history",
    "Hit": "query",
    "ImportSummary": "importing.run",
    "Match": "query",
    "Message": "message",
    "Redaction": "editing.redaction",
    "Ref": "message",
    "Report": "checks.gate",
    "Rule": "checks.rules",
    "Search": "search",
    "Session": "session",
    "SessionSummary": "overview",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'llmhist' has no attribute {name!r}")
        return getattr(import_module(f"llmhist.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
