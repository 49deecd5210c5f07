"""A small sample of every format, and the public samples with the format that each is in."""

import csv

from tests.importers import builders
from tests.importers.agents import terminal_sources, test_aider
from tests.importers.agents.terminal_sources import write
from tests.importers.apps.test_gemini_takeout import page
from tests.importers.builders import lines
from tests.importers.editors import editor_sources
from tests.importers.logs import records as r
from tests.importers.logs.test_every_log import LOGS
from tests.shared import DATA

_USUAL_FILES = {
    "claude-code": ".claude/projects/-marsh/s.jsonl",
    "codex": ".codex/sessions/2026/03/01/rollout-s.jsonl",
    "gemini-cli": ".gemini/tmp/marsh/chats/session-s.jsonl",
    "aider": ".aider.chat.history.md",
}
_AIDER = "".join(
    test_aider.start(f"2026-03-0{n} 09:30:00") + test_aider.asked(f"ask {n}") + test_aider.answered(f"reply {n}")
    for n in (1, 2)
)
_FILES = {name: lines(*records) for name, records in builders.one_message("ask 0", "reply 0").items()} | {
    "aider": _AIDER.encode(),
    "gemini-takeout html": page("Prompted\xa0ask 0<br>Mar 1, 2026, 9:30:00 AM UTC<br><p>reply 0</p>"),
    "claude-stream-json": lines(*LOGS["claude"]),
    "claude-json": lines(r.claude_result(result="the-answer")),
    "claude-action": r.indented(LOGS["claude"]),
    "codex-exec": lines(*LOGS["codex"]),
    "gemini-stream-json": lines(*LOGS["gemini"]),
    "openai-responses": lines(*LOGS["responses"]),
    "openai-batch-chat": lines(*LOGS["batch"]),
    "openai-batch-responses": lines(r.batch_row(*LOGS["responses"])),
    "anthropic-messages": lines(*LOGS["anthropic"]),
    "anthropic-batch": lines(*LOGS["anthropic batch"]),
    "litellm": lines(*LOGS["litellm"]),
    "otel-genai": lines(*LOGS["otel"]),
    "promptfoo": lines(*LOGS["promptfoo"]),
    "openai bare": lines(*LOGS["bare messages"]),
}
_MAKERS = terminal_sources.ALL | editor_sources.ALL

OWN = {name: name.split()[0] for name in _FILES} | {f"{name} {make.__name__}": name for make, name in _MAKERS.items()}
"""The format of each of the tests' own samples, by the sample's name."""


def make_own(sample, home):
    """Write a sample, in its usual place if it has one, and return its file."""
    if sample in _FILES:
        return write(home / _USUAL_FILES.get(sample, f"Downloads/{sample}.json"), _FILES[sample])
    return next(make for make in _MAKERS if make.__name__ == sample.split()[1])(home, 2)


_FORMAT_OF_FOLDER = {"cursor-ide": "cursor", "cursor-transcript": "cursor", "openai-messages": "openai"}
_FORMAT_OF_FOLDER |= dict.fromkeys(("opencode-export", "opencode-json", "opencode-sqlite"), "opencode")


def public():
    """The format of each public sample, by its file."""
    found = {}
    for folder in ("agents", "exports", "logs"):
        with (DATA / folder / "EXPECTED.tsv").open(encoding="utf-8") as table:
            for row in csv.DictReader(table, delimiter="\t"):
                path, top = DATA / folder / row["file"], row["file"].split("/")[0]
                files = path.glob("session/*/*.json") if path.is_dir() else [path] * (top != "exports")
                found |= dict.fromkeys(files, row.get("format") or _FORMAT_OF_FOLDER.get(top, top))
    return found
