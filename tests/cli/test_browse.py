import asyncio
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from functools import wraps

import pytest
from rich.cells import cell_len
from textual.events import Key

from llmhist import Ref
from llmhist.cli.browser import listings
from llmhist.cli.browser.app import Browser
from llmhist.cli.browser.document import Document
from llmhist.cli.browser.preview import Preview
from llmhist.cli.browser.row_list import RowList
from llmhist.cli.browser.scope import Request, Scope
from llmhist.message import Message
from tests.program import COMMAND, line, on_terminal, record, run, write_session
from tests.tools import require

CODE = "Use this:\n\n```python\nprint('a[0]')\n```\n\nThat is all."


def dated(id, day, prompt, response="answer"):
    return record(id, prompt, response, timestamp=day and f"2026-03-{day:02}T09:30:00Z")


@pytest.fixture
def chats(home):
    """Neither order of the sessions' names is the order of time."""
    write_session(home, "art", dated(1, 2, "Draw a fox", "A red Fox."), dated(2, 5, "And a dog?", "No fox here."))
    write_session(home, "old", dated(1, None, "An undated fox"))
    write_session(
        home, "work", dated(1, 1, "Hello"), dated(2, 3, "Print an item", CODE), dated(3, 4, "東京の天気", "晴れです。")
    )


def in_event_loop(test):
    @wraps(test)
    def run_test(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run_test


class User:
    """Presses keys, waits until the browser has nothing left to do, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        await self.pilot.press(*keys)
        idle_turns = 0
        while idle_turns < 2 and self.app.return_code is None:
            await self.pilot.pause()
            idle_turns = 0 if any(not worker.is_finished for worker in self.app.workers) else idle_turns + 1

    @property
    def refs(self):
        return [str(row.ref) for row in self.app.query_one(RowList).rows]

    @property
    def selected(self):
        return str(self.app.query_one(RowList).selected.ref)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def highlighted(self):
        preview = self.app.query_one(Preview)
        lines = (preview.render_line(y) for y in range(preview.size.height))
        return [piece.text for line in lines for piece in line if piece.style and piece.style.reverse]


@asynccontextmanager
async def browsing(pattern="", *, width=140, **scope):
    async with Browser(Scope(**scope), Request(pattern)).run_test(size=(width, 30)) as pilot:
        user = User(pilot)
        await user.press()
        yield user


@in_event_loop
async def test_an_empty_box_lists_every_message_newest_first_and_typing_narrows_them(chats):
    async with browsing() as user:
        assert user.refs == ["art:2", "work:3", "work:2", "art:1", "work:1", "old:1"]
        await user.press(*"fox")
        assert user.refs == ["art:2", "art:1", "old:1"]
        assert "3 messages · read as text" in user.screen
        assert user.highlighted == ["fox"]
        await user.press("down", "enter")
    assert user.app.return_value == Ref("art", 1)


@in_event_loop
async def test_keys_typed_ahead_of_the_search_keep_their_order_and_choose_among_the_new_hits(chats):
    async with browsing() as user:
        for key in [*"Hex", "backspace", *"llo", "enter"]:
            user.app.post_message(Key(key, key if len(key) == 1 else None))
        await user.press()
    assert user.app.return_value == Ref("work", 1)


@in_event_loop
async def test_keys_switch_case_and_side(chats):
    async with browsing("Fox") as user:
        assert user.refs == ["art:1"]
        await user.press("ctrl+t")
        assert user.refs == ["art:2", "art:1", "old:1"]
        await user.press("ctrl+s")
        assert (user.refs, user.highlighted) == (["art:1", "old:1"], ["fox"])
        await user.press("ctrl+s")
        assert user.refs == ["art:2", "art:1"]


@in_event_loop
async def test_a_note_names_text_that_a_regex_missed_and_a_key_makes_it_literal(chats):
    async with browsing("a[0]") as user:
        assert user.refs == []
        assert "as plain text it is in 1 message" in user.screen
        assert "Ctrl-L" in user.screen
        await user.press("ctrl+l")
        assert user.refs == ["work:2"]
        assert "as plain text" not in user.screen


@in_event_loop
async def test_a_half_typed_pattern_is_a_note_and_typing_goes_on(chats):
    async with browsing("[fd") as user:
        assert "as text it was not found" in user.screen
        await user.press("enter", *"]og")
        assert user.refs == ["art:2"]
        await user.press("ctrl+u", "ctrl+r", *"(dog|Hel")
        assert "doesn't parse" in user.screen
        await user.press(")")
        assert user.refs == ["art:2", "work:1"]


@in_event_loop
async def test_every_hit_is_reached_once_a_page_at_a_time(home, monkeypatch):
    monkeypatch.setattr(listings, "PAGE", 4)
    for name in "ab":
        write_session(home, name, *(dated(id, id // 2 or None, "fox") for id in range(1, 6)))
    async with browsing("fox") as user:
        assert "Newest 4 of 10 messages" in user.screen
        await user.press("ctrl+end")
        assert "Newest 8 of 10 messages" in user.screen
        assert user.selected == "a:4"
        await user.press("ctrl+end")
        assert user.refs == ["b:5", "b:4", "a:5", "a:4", "b:3", "b:2", "a:3", "a:2", "b:1", "a:1"]
        assert "Newest" not in user.screen


def test_a_cancelled_search_reads_no_further(home):
    write_session(home, "long", *[("fox", "")] * 100)
    hits = listings.Hits(Scope(), Request("fox"))
    hits.run(on_news=hits.cancel)
    assert [row.ref.id for row in hits.rows] == [100]


def test_a_row_holds_little_of_a_long_message(home):
    write_session(home, "long", ("question", "fox " * 50_000))
    hits = listings.Hits(Scope(), Request("fox"))
    hits.run(on_news=lambda: None)
    assert len(repr(hits.rows[0])) < 1000


@in_event_loop
async def test_tab_steps_into_the_session_around_a_hit_and_back(chats):
    async with browsing("Print") as user:
        await user.press("tab")
        assert (user.refs, user.selected) == (["work:1", "work:2", "work:3"], "work:2")
        await user.press("down")
        assert "晴れです。" in user.screen
        await user.press("escape")
        assert (user.refs, user.app.return_code) == (["work:2"], None)
        await user.press("tab")
        await user.press("up", "enter")
    assert user.app.return_value == Ref("work", 1)


@in_event_loop
async def test_both_ends_of_a_long_session_are_reached(home, monkeypatch):
    monkeypatch.setattr(listings, "PAGE", 3)
    write_session(home, "long", *((f"number {id}.", "") for id in range(1, 13)))
    async with browsing("number 6") as user:
        await user.press("tab")
        for key, end in (("ctrl+home", "long:1"), ("ctrl+end", "long:12")):
            for _ in range(6):
                await user.press(key)
            assert user.selected == end


@in_event_loop
async def test_keys_copy_the_response_or_its_code(chats):
    async with browsing("Print") as user:
        await user.press("ctrl+y")
        assert user.app.clipboard == CODE
        await user.press("ctrl+o")
        assert user.app.clipboard == "print('a[0]')\n"
        await user.press("ctrl+u")
        await user.press("ctrl+o")
        assert "no code to copy" in user.screen


@pytest.mark.parametrize("filler", ["some words\n", "word ", "日本語"])
@in_event_loop
async def test_a_long_response_opens_at_its_first_match_and_a_key_goes_to_the_next(home, filler):
    filler *= 70_000 // len(filler.encode())
    write_session(home, "long", ("question", f"{filler}\nneedle1{filler}\nneedle2{filler}"))
    async with browsing(r"needle\d", width=60) as user:
        for expected in ("needle1", "needle2", "needle1"):
            assert user.highlighted == [expected]
            await user.press("ctrl+g")


@pytest.mark.parametrize("width", [4, 17, 60])
def test_the_preview_wraps_within_its_width_and_loses_nothing(width):
    response = "\tif x:\t# 東京の天気は晴れです。😀 and some English\n" + "x" * 100 + "\n" + CODE
    document = Document(Message("s", record(1, "question", response)), Request("e"), width)
    lines = [document.line(number).plain for number in range(document.height)]
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).split()) == "question" + "╌" * width + "".join(response.split())


@in_event_loop
async def test_stored_text_is_never_markup_and_cannot_act_on_the_terminal(home):
    text = "[/INST] [b]:smile: \x1b]0;x\x07"
    write_session(home, "[red]", record(1, text, text, model=text), title=text)
    async with browsing() as user:
        await user.press("tab")
        assert user.screen.count("[/INST] [b]:smile: ␛]0;x␇") == 5
        assert user.screen.count("[red]:1") == 2
        assert "\x1b" not in user.screen


@in_event_loop
async def test_a_damaged_line_is_named_and_the_other_messages_are_listed(home):
    write_session(home, "work", ("fox", ""), b"{fox\n", ("fox", ""))
    async with browsing("fox", width=400) as user:
        assert user.refs == ["work:3", "work:1"]
        assert "work.jsonl:3: damaged line" in user.screen


@in_event_loop
async def test_a_message_deleted_meanwhile_is_said_to_be_gone(chats):
    async with browsing("fox") as user:
        assert run("delete", "art:1", "--yes").status == 0
        await user.press("down")
        assert "no message art:1" in user.screen


@in_event_loop
async def test_a_log_that_names_its_own_sessions_is_previewed_from_the_log(chats, tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(b"".join(line(record(id, f"q{id}", f"logged {id}", session="work")) for id in (1, 2)))
    async with browsing("q2", paths=[str(log)]) as user:
        assert "logged 2" in user.screen
        await user.press("tab")
        await user.press("up")
        assert user.refs == ["work:1", "work:2"]
        assert "logged 1" in user.screen


@in_event_loop
async def test_sessions_and_filters_narrow_the_list(chats):
    async with browsing(sessions=["w*"], since="2026-03-02") as user:
        assert user.refs == ["work:3", "work:2"]


@in_event_loop
async def test_f1_shows_the_keys_and_escape_puts_them_away(chats):
    async with browsing(width=60) as user:
        await user.press("f1")
        assert "Copy the response's code" in user.screen
        await user.press("escape")
        assert "And a dog?" in user.screen


def test_without_a_terminal_it_names_find(chats):
    result = run("browse", "fox")
    assert (result.status, result.out) == (2, "")
    assert "llmhist find" in result.err


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["-s", "nope"], "no session `nope`"), (["--since", "soon"], "not a time"), (["x", "-"], "to a file")],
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

    def browse(self):
        """Start the browser with its output captured, and give its process id."""
        program = shlex.join(["sh", "-c", 'echo "pid=$$" >&2; exec "$@"', "sh", *COMMAND, "browse"])
        script = f'ref=$({program}); echo "ref=<$ref> status=$?."; stty -a; read line'
        self("new-session", "-d", "-x", "120", "-y", "30", "sh", "-c", script)
        self.wait_for("6 messages")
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
