"""The real program, run as a process, and session files written without it."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

COMMAND = [sys.executable, "-m", "llmhist"]
HEADER = {"llmhist": 1, "next_id": 1}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.split("\n")[:-1]

    @property
    def json(self):
        return [json.loads(line) for line in self.lines]

    @property
    def plain(self):
        """What a terminal shows, without the styles."""
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.out)


def run(*args, stdin=b"", env=None, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=120,
        **options,
    )
    assert b"Traceback (most recent call last):\n  File" not in done.stderr, done.stderr.decode()
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def start(*args, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, args)], **pipes | options)


def modules_loaded(*args):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    code += "from llmhist.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def on_terminal(*args, columns=100, rows=200, typed="", env=None):
    """Run with all three streams on a pseudo-terminal. `out` is all that it received."""
    import pty  # Windows has neither.
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    variables = os.environ | {"TERM": "xterm-256color"} | (env or {})
    process = start(*args, stdin=theirs, stdout=theirs, stderr=theirs, env=variables)
    os.close(theirs)
    os.write(ours, typed.encode())
    received = b""
    try:
        while chunk := os.read(ours, 1 << 16):
            received += chunk
    except OSError:
        pass  # Linux ends a terminal's output with EIO.
    os.close(ours)
    assert b"Traceback (most recent call last):\r\n  File" not in received, received.decode()
    return Result(process.wait(), received.decode().replace("\r\n", "\n"), "")


def line(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def record(id, prompt="question", response="answer", **fields):
    return {"id": id, "timestamp": "2026-03-01T09:30:00Z", "prompt": prompt, "response": response, **fields}


def write_session(home, name, *items, **header):
    """Each item is a (prompt, response) pair, a whole record, or raw bytes. A pair's id is its place."""
    path = home / "sessions" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        item if isinstance(item, bytes) else line(item if isinstance(item, dict) else record(place, *item))
        for place, item in enumerate(items, 1)
    ]
    path.write_bytes(line(HEADER | header) + b"".join(lines))
    return path


def stored(home, name="default"):
    """A session's messages, read without the program."""
    path = home / "sessions" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[1:-1]] if path.exists() else []


def files_holding(folder, text):
    needles = {text.encode(), json.dumps(text)[1:-1].encode(), json.dumps(text, ensure_ascii=False)[1:-1].encode()}
    return [path for path in folder.rglob("*") if path.is_file() and any(n in path.read_bytes() for n in needles)]
