"""The table of commands. Each is a module here that has `command`, `EXAMPLES` and `STATUSES`."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

PANELS = {
    "The core": ("send", "list", "next", "find", "show"),
    "Search and go back": ("search", "calls", "browse", "sessions", "stats", "resume"),
    "Talk": ("chat", "fork", "append"),
    "Move history in and out": ("import", "export"),
    "Check and clean": ("check", "redact", "delete", "trim", "doctor"),
}
PANELS = {
    panel: tuple(name for name in names if name == "import" or find_spec(f"{__name__}.{name}"))
    for panel, names in PANELS.items()
}
COMMANDS = {name: panel for panel, names in PANELS.items() for name in names}
EXAMPLES = {
    'llmhist send "Why is the sky blue?"': "Ask a model, and store the message.",
    "llmhist import": "Import the chats of Claude Code, Codex, Gemini CLI and llm.",
    "llmhist find -i 'rayleigh scattering'": "Search every session.",
    "llmhist show default:1": "Read a whole message.",
}
STATUSES = {
    0: "done, found or passed",
    1: "nothing found, no such message, or a failed check",
    2: "an error",
    130: "Ctrl-C",
    143: "SIGTERM",
}


def command_module(name: str) -> ModuleType:
    return import_module(f"llmhist.cli.commands.{'import_' if name == 'import' else name}")
