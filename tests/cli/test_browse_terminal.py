import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from rich.cells import cell_len

from llmhist import History
from llmhist.store import durable
from tests.cli.agent_work import work as work
from tests.cli.browsing import browsing, in_event_loop
from tests.cli.browsing import chats as chats
from tests.program import COMMAND, on_terminal, run, write_session
from tests.tools import require
from tests.transcript import SESSION, Transcript, save


def test_without_a_terminal_it_names_find(chats):
    result = run("browse", "fox")
    assert (result.status, result.out) == (2, "")
    assert "llmhist find" in result.err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["-s", "nope"], "no session `nope`"),
        (["--since", "soon"], "not a time"),
        (["x", "-"], "to a file"),
        (["--in", "body"], "--in takes"),
        (["--project", ""], "--project is empty"),
    ],
)
def test_a_wrong_scope_is_refused_before_anything_is_drawn(chats, args, cause):
    result = on_terminal("browse", *args)
    assert result.status == 2
    assert cause in result.out
    assert "\x1b" not in result.out


def test_an_empty_history_says_how_to_start():
    result = on_terminal("browse")
    assert result.status == 1
    assert "llmhist import" in result.out


def test_help_does_not_load_textual():
    script = "import sys; from llmhist.cli.app import build; build(); print('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


class Tmux:
    def __init__(self, name):
        self._command = ["tmux", "-u", "-f", os.devnull, "-L", name]

    def __call__(self, *args):
        # Without `env`, a child gets the COLUMNS that readline sets behind Python's back.
        return subprocess.check_output([*self._command, *args], encoding="utf-8", env=os.environ)

    def browse(self, *args, listed="6 messages"):
        """Start the browser with its output captured, and give its process id."""
        program = shlex.join(["sh", "-c", 'echo "pid=$$" >&2; exec "$@"', "sh", *COMMAND, "browse", *args])
        script = f'ref=$({program}); echo "ref=<$ref> status=$?."; stty -a; read line'
        self("new-session", "-d", "-x", "120", "-y", "30", "sh", "-c", script)
        self.wait_for(listed)
        return int(self("capture-pane", "-p", "-a").split()[0].removeprefix("pid="))

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen


@pytest.fixture
def tmux():
    require("tmux")
    server = Tmux(f"llmhist-test-{os.getpid()}-{time.monotonic_ns()}")
    yield server
    server("kill-server")


def test_it_fills_a_real_terminal_while_the_ref_is_captured(chats, tmux):
    tmux.browse()
    tmux("send-keys", "-l", "天気")
    screen = tmux.wait_for("晴れです。")
    assert cell_len(screen.split("\n")[0]) == 120
    tmux("send-keys", "Enter")
    assert "ref=<work:3> status=0." in tmux.wait_for("status=")


def test_a_hang_up_ends_it_at_once(chats, tmux):
    os.kill(tmux.browse(), signal.SIGHUP)
    tmux.wait_for("status=129")


@pytest.mark.parametrize(("ending", "status"), [("Escape", 1), ("C-c", 130), (signal.SIGTERM, 143)])
def test_leaving_without_a_choice_prints_nothing_and_restores_the_terminal(chats, tmux, ending, status):
    pid = tmux.browse()
    if isinstance(ending, str):
        tmux("send-keys", ending)
    else:
        os.kill(pid, ending)
    screen = tmux.wait_for("icanon")
    assert screen.split("\n")[1] == f"ref=<> status={status}."
    assert "-icanon" not in screen
    assert tmux("display-message", "-p", "#{alternate_on}") == "0\n"


def test_a_damaged_line_is_named_on_leaving_and_the_ref_is_still_printed(chats, home, tmux):
    write_session(home, "torn", b"{garbage\n")
    tmux.browse()
    tmux("send-keys", "Enter")
    screen = tmux.wait_for("icanon")
    assert "torn.jsonl:2: damaged line" in screen.replace("\n", "")
    assert "ref=<art:2> status=2." in screen


@pytest.fixture
def transcript(tmp_path):
    (project := tmp_path / "shop").mkdir()
    path = tmp_path / "user" / ".claude" / "projects" / "shop" / f"{SESSION}.jsonl"
    Transcript(cwd=project).user("first").save(path)
    assert run("import", "--follow").status == 0
    return Transcript(cwd=project).user("first").says("ok").user("the new turn").save(path)


def test_a_turn_just_written_is_listed_and_resumed_on_the_restored_terminal(transcript, tmp_path, monkeypatch, tmux):
    script = b'#!/bin/sh\n[ -t 0 ] && [ -t 1 ] && echo "agent: $* in ${PWD##*/}"; stty -a | grep -e -icanon; exit 7\n'
    save(tmp_path / "bin" / "claude", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    tmux.browse("new turn", listed="1 message")
    tmux("send-keys", "C-x")
    screen = tmux.wait_for("status=")
    assert screen.split("\n")[1:3] == [f"agent: --resume {SESSION} in shop", "ref=<> status=7."]
    assert tmux("display-message", "-p", "#{alternate_on}") == "0\n"


def test_no_refresh_leaves_a_new_turn_out_and_the_chosen_ref_is_a_full_one(transcript, tmux):
    tmux.browse("--no-refresh", listed="1 message")
    tmux("send-keys", "Enter")
    assert f"ref=<{History().sessions()[0].name}:1> status=0." in tmux.wait_for("status=")


def test_a_refresh_that_cannot_run_is_noted_on_the_screen(transcript, home, tmux):
    with durable.locked(str(home / "state" / "refresh")):
        tmux.browse(listed="1 message")
        assert "behind" in tmux("capture-pane", "-p")


@pytest.mark.parametrize(("ref", "reason"), [("first", "no `claude` on PATH"), ("Hello", "wasn't imported")])
@in_event_loop
async def test_why_it_cannot_resume_is_shown_until_the_selection_moves(transcript, chats, monkeypatch, ref, reason):
    monkeypatch.setenv("PATH", os.devnull)
    async with browsing(ref, width=200) as user:
        await user.press("ctrl+x")
        assert (reason in user.screen, user.app.return_code) == (True, None)
        await user.press("ctrl+u", *"fox")
        assert "Can't resume" not in user.screen
