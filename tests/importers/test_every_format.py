"""What spans the formats: each file is taken for its own, and one import finds them all."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from llmhist import History
from llmhist.errors import ReadError
from llmhist.importers import recognition
from llmhist.importers.registry import FORMATS
from tests.importers import samples
from tests.importers.reading import read_all
from tests.shared import DATA, needs_data

# The formats of a group hold the same records, and are told apart by their place or by the whole file.
SAME_RECORDS = [
    {"opencode", "kilo"},
    {"pi", "openclaw"},
    {"cline-extension", "roo", "kilo-extension"},
    {"claude-stream-json", "claude-json", "claude-action"},
    {"openai-batch-chat", "openai-batch-responses"},
]
# These know a record by few keys, so the registry puts each after the formats that have those keys too.
LOOSE = {"chatgpt", "gemini-cli", "codex", "claude-code", "openai", "jsonl"}
ON_THIS_MACHINE = {name for name, row in FORMATS.items() if row.folders is not tuple}
# Where each public sample's folder lies in a home.
USUAL_PLACES = {
    "agents/aider": "",
    "agents/amp": ".local/share/amp",
    "agents/cline-cli": ".cline/data",
    "agents/cline-extension": ".config/Code/User/globalStorage",
    "agents/continue": ".continue",
    "agents/copilot-cli": ".copilot",
    "agents/crush": "marsh",
    "agents/cursor-ide": ".config/Cursor",
    "agents/cursor-transcript": ".cursor",
    "agents/factory-droid": ".factory",
    "agents/goose": ".local/share/goose",
    "agents/kilo": ".local/share/kilo",
    "agents/openclaw": ".openclaw",
    "agents/opencode-json": ".local/share/opencode",
    "agents/opencode-sqlite": ".local/share/opencode",
    "agents/pi": ".pi/agent",
    "agents/qwen-code": ".qwen",
    "agents/roo": ".config/Code/User/globalStorage",
    "agents/vscode-copilot": ".config/Code",
    "agents/zed": ".local/share/zed",
    "exports/claude-code": ".claude/projects/-marsh",
    "exports/codex": ".codex/sessions",
    "exports/gemini-cli": ".gemini/tmp/marsh/chats",
}
PUBLIC_WITHOUT_COMMANDS = {
    *("aider", "amp", "cline-extension", "continue", "crush", "factory-droid", "kilo", "llm", "openclaw"),
    *("qwen-code", "roo", "vscode-copilot", "zed"),
}


def check_recognition(path, name, monkeypatch):
    """Read the file, and offer every recogniser each thing that any was offered, and each of the file's lines."""
    offered, format_of = [], recognition._format_of

    def claimants(content, container):
        rows = [row for row in FORMATS.values() if not row.only_at and getattr(row, container)]
        return {row.name for row in rows if recognition.module_of(row, container).recognises(content)}

    def spy(content, container, rows):
        offered.append(claimants(content, container))
        return format_of(content, container, rows)

    with monkeypatch.context() as patch:
        patch.setattr(recognition, "_format_of", spy)
        result = read_all(path)
    assert not result.errors, path
    assert {each.source for each in result.conversations} == {name} or (result.skips and not result.entries), path
    with suppress(ValueError):
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        offered += [claimants(record, "json") for record in records if isinstance(record, dict)]
    allowed = next((group for group in SAME_RECORDS if name in group), {name})
    assert set().union(*offered) - allowed - LOOSE == set(), path


def test_every_format_has_a_sample_and_a_row_in_the_docs():
    docs = Path(__file__).parents[2] / "docs"
    text = (docs / "sources.md").read_text("utf-8").partition("## When")[0] + (docs / "logs.md").read_text("utf-8")
    documented = {name for cell in re.findall(r"(?m)^\| (.*?) \|", text) for name in re.findall("`(.*?)`", cell)}
    assert set(FORMATS) - documented == set()
    assert set(samples.OWN.values()) == set(FORMATS)


@pytest.mark.parametrize("sample", samples.OWN)
def test_a_sample_is_taken_for_its_own_format_only(tmp_path, monkeypatch, sample):
    check_recognition(samples.make_own(sample, tmp_path), samples.OWN[sample], monkeypatch)


@needs_data
def test_a_public_sample_is_taken_for_its_own_format_only(monkeypatch):
    for path, name in samples.public().items():
        check_recognition(path, name, monkeypatch)


def own_home(home):
    for sample in samples.OWN:
        samples.make_own(sample, home)
    return ON_THIS_MACHINE - {"llm"}


def public_home(home):
    for folder, place in USUAL_PLACES.items():
        shutil.copytree(DATA / folder, home / place, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (home, *home.rglob("*/")):
        folder.chmod(0o700)
    samples.write(home / ".config/io.datasette.llm/logs.db", (DATA / "exports/llm/logs-0.36.db").read_bytes())
    samples.write(home / ".local/share/crush/projects.json", {"projects": [{"path": str(home / "marsh")}]})
    return ON_THIS_MACHINE - {"kilo-extension"}


def sources_in(history):
    return {session.source for session in history.sessions()}


@pytest.mark.parametrize(
    ("lay_out", "without_commands"),
    [
        (own_home, {"aider", "claude-code", "codex", "gemini-cli"}),
        pytest.param(public_home, PUBLIC_WITHOUT_COMMANDS, marks=needs_data),
    ],
)
def test_one_import_finds_every_tool_and_one_query_answers_across_them(tmp_path, lay_out, without_commands):
    expected, history = lay_out(tmp_path / "user"), History()
    first = history.import_chats()
    assert sources_in(history) == expected
    shutil.rmtree(tmp_path / "history" / "cache")  # Otherwise no file would be read again.
    second = history.import_chats()
    assert (second.added, second.updated, second.sessions) == (0, 0, [])
    assert second.unchanged >= first.added > 0
    source_of = {session.name: session.source for session in history.sessions()}
    assert {source_of[call.message.session] for call in history.calls(kind="shell")} == expected - without_commands


def test_unreadable_sources_are_named_and_stop_no_other(tmp_path):
    home, errors, notes = tmp_path / "user", [], []
    expected, history = own_home(home), History(on_error=errors.append)
    broken = {name.split()[0]: samples.make_own(name, home) for name in ("amp amp", "crush crush", "zed zed")}
    for path in broken.values():
        path.write_bytes(path.read_bytes()[:200])
    history.import_chats(follow=True)
    assert sources_in(history) == expected - set(broken)
    assert {error.path for error in errors} == set(map(str, broken.values()))
    assert history.refresh(on_note=notes.append) == []
    assert len(notes) == 3
    with pytest.raises(ReadError):
        History().import_chats()
