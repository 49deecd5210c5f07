"""`chat`, in a real terminal."""

import os
import shlex
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from llmhist import History
from tests import samples
from tests.program import COMMAND, files_holding, run, stored, write_session
from tests.servers import DROP, HANG, STALL, Server, failure, openai_reply
from tests.tools import require


class Chat:
    def __init__(self, name, server):
        self._tmux = ["tmux", "-u", "-f", os.devnull, "-L", name]
        self.server = server

    def tmux(self, *args, **options):
        # Without `env`, a child gets the COLUMNS that readline sets behind Python's back.
        return subprocess.run([*self._tmux, *args], capture_output=True, text=True, env=os.environ, **options).stdout

    def start(self, *args):
        noting_pid = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh"]
        chat = shlex.join([*noting_pid, *COMMAND, "chat", "--base-url", self.server.url, "-m", "m", *args])
        script = f'trap : INT; was=$(stty -g); {chat}; s=$?; [ "$was" = "$(stty -g)" ] && echo "left with $s"; read x'
        self.tmux("new-session", "-d", "-x", "130", "-y", "40", "sh", "-c", script)
        self.wait_for("\n>")

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p")

    def enter(self, text, then):
        self.keys(text, "Enter")
        return self.wait_for(then)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self.tmux("capture-pane", "-p", "-S", "-")):
            assert time.monotonic() < deadline and "Traceback" not in screen, screen
            time.sleep(0.05)
        return screen

    def leave(self):
        self.keys("C-d")
        self.wait_for("left with 0")

    def said(self):
        return [turn["content"] for turn in self.server.requests[-1].json["messages"]]


@pytest.fixture
def chat(tmp_path, monkeypatch):
    require("tmux")
    monkeypatch.chdir(tmp_path)
    with Server(openai_reply("**Fine**")) as server:
        chat = Chat(f"llmhist-chat-{os.getpid()}-{tmp_path.name}", server)
        yield chat
        chat.tmux("kill-server")


def outcomes(home):
    return [(each["prompt"], each["response"], each.get("status")) for each in stored(home)]


def test_pasted_and_recalled_prompts_are_sent_whole_and_kept_only_in_the_session(chat, home, tmp_path):
    write_session(home, "default", ("from before", "a"))
    chat.start()
    chat.keys("Up")
    chat.wait_for("> from before")
    assert "**" not in chat.enter(" too", then="default:2")
    chat.paste("heron 数据\n\n\t/new\n")
    chat.keys("and", "M-Enter")
    chat.enter("more", then="default:3")
    chat.keys("cleared", "C-c")
    chat.wait_for("> cleared\n>")
    chat.keys("Up")
    chat.enter(" and back", then="default:4")
    chat.leave()
    prompts = ["from before", "from before too", "heron 数据\n\n\t/new\nand\nmore", "cleared and back"]
    assert [each["prompt"] for each in stored(home)] == chat.said()[::2] == prompts
    assert files_holding(tmp_path, "heron") == [home / "sessions/default.jsonl"]


def test_ctrl_c_stores_the_part_received_and_keeps_what_was_typed_meanwhile(chat, home):
    chat.server.responses = [openai_reply("Part", STALL), HANG, openai_reply("Fine")]
    chat.start()
    chat.enter("first", then="Part")
    chat.server.stalled.clear()
    chat.paste("typed\nahead")
    chat.keys("C-c")
    chat.wait_for("ahead")
    chat.keys("Enter")
    assert chat.server.stalled.wait(60)
    chat.keys("C-c")
    chat.wait_for("/retry sends it again")
    chat.enter("/retry", then="default:2")
    chat.leave()
    assert outcomes(home) == [("first", "Part", "interrupted"), ("typed\nahead", "Fine", None)]


def test_a_dropped_server_and_a_resize_lose_nothing(chat, home, tmp_path):
    (tmp_path / "a b.png").write_bytes(samples.png())
    go_on = threading.Event()
    chat.server.responses = [openai_reply("Part", DROP), failure(401, "No"), openai_reply("one ", go_on, "two")]
    chat.start("-a", "a b.png")
    chat.enter("first", then="broke off")
    chat.enter("/retry", then="/retry sends it again")
    chat.enter("/retry", then="one")
    chat.tmux("resize-window", "-x", "50", "-y", "20")
    go_on.set()
    assert "one two" in chat.wait_for("default:2")
    chat.keys("half ")
    chat.tmux("resize-window", "-x", "90", "-y", "30")
    chat.enter("typed", then="default:3")
    chat.leave()
    assert outcomes(home) == [
        ("first", "Part", "interrupted"),
        ("first", "one two", None),
        ("half typed", "one two", None),
    ]
    assert [len(each.get("attachments", ())) for each in stored(home)] == [1, 1, 0]


def test_slash_commands_shape_the_next_prompt_and_a_wrong_one_ends_nothing(chat, home, tmp_path):
    write_session(home, "work", ("past question", "past answer"))
    (tmp_path / "my notes.txt").write_text("noted")
    chat.start("--system", "Be brief")
    chat.keys("/he", "Tab")
    chat.wait_for("> /help")
    chat.enter("", then="/attach [FILE…]")
    chat.enter("/nope", then="there is no /nope")
    chat.enter("/attach absent", then="can't attach absent")
    chat.enter("/with work:9", then="no message work:9")
    chat.enter("/retry", then="nothing to retry")
    chat.enter("/etc/hosts is what?", then="default:1")
    chat.enter("/attach my notes.txt", then="Attached to the next prompt: my notes.txt")
    chat.enter("/with -t work:1", then="work:1, with tool calls")
    chat.enter("/model other", then="The model is custom:other")
    chat.enter("/new", then="new topic.")
    chat.enter("second", then="default:2")
    system, prompt = chat.said()
    assert (system, "past answer" in prompt, prompt.endswith("noted\n```\n\nsecond")) == ("Be brief", True, True)
    chat.enter("third", then="default:3")
    chat.leave()
    third = History().session().get_message(3)
    assert (third.prompt, third.model, third.with_, third.new_topic) == ("third", "custom:other", [], False)


def test_sigterm_at_the_prompt_restores_the_terminal(chat):
    chat.start()
    os.kill(int(Path("pid").read_text()), signal.SIGTERM)
    chat.wait_for("left with 143")


def test_without_a_terminal_it_names_send():
    result = run("chat", stdin="Hi")
    assert (result.status, "llmhist send" in result.err) == (2, True)
