"""Real shells on a terminal: type a line with a Tab in it, press Enter, and see what arguments the program is given."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from llmhist.cli import app
from tests.generate import completions
from tests.program import COMMAND, run, write_session
from tests.tools import require
from tests.transcript import Transcript

SCRIPTS = Path(__file__).parents[2] / "completions"
AWKWARD = ["my notes", 'it\'s "$(touch ran)" `touch ran`;&*!x', "back\\slash'", "team:red", "me@host=1", "日本語"]
PROGRAM = f"""#!/bin/sh
[ "$1" = __names ] && exec {shlex.join(COMMAND)} "$@"
printf '<%s>' "$@"
echo '<<end>>'
"""
SHELLS = {
    "bash": (["--norc"], f"source {shlex.quote(str(SCRIPTS / 'llmhist.bash'))}"),
    "zsh": (["-f"], f"fpath+=({shlex.quote(str(SCRIPTS))}); autoload -U compinit; compinit -uD; bindkey -e"),
    "fish": (["--no-config", "--private"], f"source {shlex.quote(str(SCRIPTS / 'llmhist.fish'))}"),
}


class Shell:
    def __init__(self, terminal):
        self._terminal = terminal

    def arguments_from(self, keys):
        os.write(self._terminal, f"{keys}\n".encode())
        received = b""
        while b"<<end>>" not in received:
            assert select.select([self._terminal], [], [], 60)[0], received.decode()
            received += os.read(self._terminal, 1 << 16)
        return re.findall(r"<([^<>]*)>", received.decode().partition("<<end>>")[0])

    def completed(self, typed):
        return self.arguments_from(f"llmhist {typed}")


@pytest.fixture(params=SHELLS)
def shell(request, home, tmp_path):
    require(request.param)
    for name in ("work", *AWKWARD):
        write_session(home, name, ("a", "b"))
    write_session(home, "worn", deleted=True)
    facts = {"project": "/home/dev/my shop", "git_branch": "fix/total", "title": "Cart: $(touch ran) totals"}
    write_session(home, "codex-20260301-9f2c41ab07", ("a", "b"), **facts)
    (home / "config.toml").write_text('[providers.office]\nbase_url = "http://127.0.0.1:1"\n')
    folder = tmp_path / "folder"
    (folder / "bin").mkdir(parents=True)
    (folder / "run log.jsonl").touch()
    (folder / "bin" / "llmhist").write_text(PROGRAM)
    (folder / "bin" / "llmhist").chmod(0o700)
    variables = os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "TERM": "xterm", "LC_ALL": "C.UTF-8"}
    options, setup = SHELLS[request.param]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [request.param, *options], cwd=folder, env=variables, preexec_fn=lambda: os.login_tty(theirs)
    )
    os.close(theirs)
    try:
        started = Shell(ours)
        started.arguments_from(f"{setup}; llmhist ready")
        yield started
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_tab_completes_commands_flags_and_choices(shell):
    assert shell.completed("sess\t") == ["sessions"]
    assert shell.completed("--vers\t") == ["--version"]
    assert shell.completed("find --ign\t") == ["find", "--ignore-case"]
    assert shell.completed("check --no-g\t") == ["check", "--no-github"]
    assert shell.completed("find x --sort t\t") == ["find", "x", "--sort", "time"]
    assert shell.completed("list --color=n\t") == ["list", "--color=never"]
    assert shell.completed("import --from shareg\t") == ["import", "--from", "sharegpt"]


def test_tab_completes_sessions_and_leaves_out_deleted_ones(shell):
    assert shell.completed("list -s wo\t") == ["list", "-s", "work"]
    assert shell.completed("list --session=wo\t") == ["list", "--session=work"]
    assert shell.completed("find -is wo\t") == ["find", "-is", "work"]
    assert shell.completed("show work:1 wo\t7") == ["show", "work:1", "work:7"]


def test_an_awkward_name_stays_text(shell, tmp_path):
    for name in AWKWARD:
        for quote in ("", "'", '"'):
            assert shell.completed(f"list -s {quote}{name[:2]}\t") == ["list", "-s", name]
    assert not (tmp_path / "folder" / "ran").exists()


def test_a_name_is_completed_from_beyond_a_word_break(shell):
    assert shell.completed("show team:r\t7") == ["show", "team:red:7"]
    assert shell.completed("show my\\ n\t7") == ["show", "my notes:7"]
    assert shell.completed("list -s me@h\t") == ["list", "-s", "me@host=1"]


def test_tab_completes_providers_for_send(shell):
    assert shell.completed("send -m oll\tllama3") == ["send", "-m", "ollama:llama3"]
    assert shell.completed("send --model off\tx") == ["send", "--model", "office:x"]


def test_tab_completes_files_only_where_a_path_goes(shell):
    assert shell.completed("find -s work x ru\t") == ["find", "-s", "work", "x", "run log.jsonl"]
    assert shell.completed("check --junit ru\t") == ["check", "--junit", "run log.jsonl"]
    assert shell.completed("list -s ./ru\t") == ["list", "-s", "./run log.jsonl"]
    assert shell.completed("send ru\t") == ["send", "ru"]


def test_short_names_are_offered_only_where_a_session_is_read(shell, tmp_path):
    assert shell.completed("resume 9f\t") == ["resume", "9f2c41"]
    assert shell.completed("calls -s 9f\t") == ["calls", "-s", "9f2c41"]
    assert shell.completed("search -s cod\t") == ["search", "-s", "codex-20260301-9f2c41ab07"]
    assert shell.completed("fork 9f\t1 new") == ["fork", "9f2c41:1", "new"]
    assert shell.completed("send --with 9f\t1") == ["send", "--with", "9f2c41:1"]
    assert shell.completed("chat -s wo\t") == ["chat", "-s", "work"]
    assert shell.completed("delete cod\t1") == ["delete", "codex-20260301-9f2c41ab07:1"]
    # fish finds the whole name by a part of it.
    assert shell.completed("trim -s 9f\t")[-1] in ("9f", "codex-20260301-9f2c41ab07")
    assert not (tmp_path / "folder" / "ran").exists()


def test_tab_completes_the_filters_and_lists_with_commas(shell):
    assert shell.completed("browse --project my\t") == ["browse", "--project", "my shop"]
    assert shell.completed("find --project ./bi\t")[-1].rstrip("/") == "./bin"
    assert shell.completed("sessions --git-branch f\t") == ["sessions", "--git-branch", "fix/total"]
    assert shell.completed("stats --source claude-c\t") == ["stats", "--source", "claude-code"]
    assert shell.completed("calls --kind sh\t") == ["calls", "--kind", "shell"]
    assert shell.completed("calls --kind=shell,e\t") == ["calls", "--kind=shell,edit"]
    assert shell.completed("search --in prompt,o\t") == ["search", "--in", "prompt,output"]
    assert shell.completed("check --from promptf\t") == ["check", "--from", "promptfoo"]


def test_the_committed_scripts_are_what_make_generate_writes():
    committed = {path.name: path.read_text() for path in SCRIPTS.iterdir()}
    assert committed == completions.scripts(app.program_outline()), "run `make generate`"


def test_names_are_listed_quietly_whatever_the_files_hold(home):
    write_session(home, "damaged", b"not JSON\n")
    write_session(home, "newer", llmhist=99)
    write_session(home, "two\nlines")
    write_session(home, "\x1b[2J")
    (home / "config.toml").write_text("not TOML")
    sessions, providers = run("__names", "sessions"), run("__names", "providers")
    assert (sessions.lines, sessions.err) == (["damaged"], "")
    assert (providers.status, providers.out, providers.err) == (2, "", "")
    write_session(home, "codex-20260301-9f2c41ab07", ("Two\nlines\t\x1b", "b"), b"not JSON\n", project="C:\\shop\\")
    write_session(home, "odd", project="/a/\x1b[2J", git_branch=7)
    listed = [run("__names", kind) for kind in ("titles", "projects", "branches", "unknown")]
    assert [(each.lines, each.err) for each in listed] == [
        (["9f2c41\tTwo lines ␛"], ""),
        (["shop"], ""),
        *[([], "")] * 2,
    ]


def test_listing_names_never_refreshes(home, tmp_path):
    folder = tmp_path / "user" / ".claude" / "projects" / "shop"
    Transcript("one").user("first").save(folder / "one.jsonl")
    run("import", "--follow")
    Transcript("two", cwd="/work/blog").user("second").save(folder / "two.jsonl")
    assert [len(run("__names", kind).lines) for kind in ("sessions", "readable", "titles", "projects")] == [1, 2, 1, 1]
    assert len(run("sessions").lines) == 2
