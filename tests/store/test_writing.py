import errno
import json
import os
import random
import resource
import signal
import stat
import subprocess
import sys
import time

import pytest

from llmhist import History, InputError, Session, WriteError
from llmhist.store import durable
from tests.program import line, record, run, stored, write_session

WRITER = """
import itertools, os, sys, llmhist
session = llmhist.History().session("s")
session.history_size = int(sys.argv[3]) or None
for turn in itertools.islice(itertools.count(), int(sys.argv[2]) or None):
    prompt = f"{sys.argv[1]}-{turn}"
    os.write(1, f"{session.append(prompt, 'é' * (turn % 3 * 9000)).id} {prompt}\\n".encode())
"""
TRIMMER = """
import llmhist, os, sys
session = llmhist.History().session("s")
stop = False
while not stop:
    stop = os.path.exists(sys.argv[1])
    session.trim(keep=30)
    ids = [message.id for message in session]
    assert ids == list(range(ids[0], ids[0] + len(ids))) if ids else True
"""


def python(code, *args):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, args)], stdout=subprocess.PIPE, text=True)


def acknowledged(output):
    return [(int(id), prompt) for id, prompt in map(str.split, output.splitlines())]


def test_a_new_session_is_the_documented_bytes_and_private_under_any_umask(home):
    assert run("append", "é\u2028", "b", umask=0o022).status == 0
    path = home / "sessions" / "default.jsonl"
    timestamp = stored(home)[0]["timestamp"]
    expected = f'{{"llmhist":1,"next_id":1}}\n{{"id":1,"timestamp":"{timestamp}","prompt":"é\u2028","response":"b"}}\n'
    assert path.read_bytes() == expected.encode()
    run("next", umask=0o022)
    assert {(each.is_dir(), stat.S_IMODE(each.stat().st_mode)) for each in [home, *home.rglob("*")]} == {
        (True, 0o700),
        (False, 0o600),
    }


def test_twenty_writers_and_a_trimmer_lose_nothing_and_share_no_id(home, tmp_path):
    trimmer = python(TRIMMER, tmp_path / "stop")
    writers = [python(WRITER, f"w{number}", 6, 0) for number in range(20)]
    told = sorted(pair for writer in writers for pair in acknowledged(writer.communicate()[0]))
    (tmp_path / "stop").touch()
    trimmer.communicate()
    assert [process.returncode for process in (trimmer, *writers)] == [0] * 21
    assert [id for id, _ in told] == list(range(1, 121))
    kept = [(each["id"], each["prompt"]) for each in stored(home, "s")]
    assert len(kept) == 30
    assert kept == told[-len(kept) :]


@pytest.mark.parametrize("history_size", [0, 5], ids=["appending", "rewriting"])
def test_kill_9_at_random_moments_loses_no_acknowledged_message(history_size):
    rng, told = random.Random(history_size), {}
    for round in range(8):
        writer = python(WRITER, f"r{round}", 0, history_size)
        output = writer.stdout.readline()
        time.sleep(rng.random() / 20)
        writer.kill()
        for id, prompt in acknowledged(output + writer.stdout.read()):
            assert told.setdefault(id, prompt) == prompt
        writer.communicate()
        found = {message.id: message.prompt for message in History().session("s")}
        assert all(found.get(id) == prompt for id, prompt in told.items() if id >= min(found))
        assert max(found) >= max(told)
        assert history_size or min(found) == 1


def test_a_file_cut_at_every_byte_of_its_last_line_loses_only_that_line(home):
    path = write_session(home, "s", ("first", "a"))
    start, last = path.read_bytes(), line(record(2, "数据\n😀", "\\"))
    side = path.with_name("s.jsonl.damaged")
    session = History().session("s")
    for cut in range(len(last)):
        whole = cut == len(last) - 1
        path.write_bytes(start + last[:cut])
        side.unlink(missing_ok=True)
        assert session.message_count == 1 + whole
        assert session.append("new", "b").id == 2 + whole == session.find_message("new").id
        assert [each["id"] for each in stored(home, "s")] == [1, 2, 3][: 2 + whole]
        assert side.read_bytes() == last[:cut] + b"\n" if cut and not whole else not side.exists()


def test_a_file_cut_within_its_header_starts_afresh(home):
    path = write_session(home, "s")
    header = path.read_bytes()
    for cut in range(len(header)):
        path.write_bytes(header[:cut])
        assert History().session("s").append("a", "b").id == 1 == len(stored(home, "s"))


@pytest.mark.parametrize(
    "action", [["append", "x" * 5000, "y"], ["append", "x" * 5000, "y", "-s", "new"], ["redact", "q", "-y"]]
)
def test_a_disk_that_takes_only_part_leaves_the_session_as_it_was(home, action):
    path = write_session(home, "default", ("q " * 500, "a"))
    before = path.read_bytes()

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    result = run(*action, preexec_fn=limit, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (result.status, path.read_bytes()) == (2, before)
    assert "File too large" in result.err
    assert [each.name for each in path.parent.iterdir() if each.suffix != ".lock"] == ["default.jsonl"]


@pytest.mark.parametrize(
    ("call", "action"),
    [("write", "append"), ("fsync", "append"), ("write", "trim"), ("fsync", "trim"), ("replace", "trim")],
)
def test_a_failed_write_fsync_or_rename_changes_nothing(home, call, action):
    path = write_session(home, "default", ("a", "1"), ("b", "2"))
    before = path.read_bytes()
    fail = f"def fail(*_): raise OSError({errno.EIO}, 'Input/output error')"
    code = f"import os\n{fail}\nos.{call} = fail\nfrom llmhist.__main__ import main\nmain()"
    args = ["append", "c", "3"] if action == "append" else ["trim", "--keep", "1", "--yes"]
    result = subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (2, f"llmhist: can't write {path}: Input/output error\n")
    assert path.read_bytes() == before
    assert not list(path.parent.glob("*.tmp"))


def test_short_writes_are_completed(home, monkeypatch):
    write = os.write
    monkeypatch.setattr(os, "write", lambda fd, data: write(fd, data[:7]))
    for prompt in ("first", "second"):
        History().session("s").append(prompt, "数据")
    assert [each["prompt"] for each in stored(home, "s")] == ["first", "second"]


def test_an_append_is_one_write_then_fsync_and_a_rewrite_syncs_around_its_rename(home, monkeypatch):
    write_session(home, "s", ("a", "1"))
    calls = []
    for name in ("write", "fsync", "replace"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *args, name=name, real=real: calls.append(name) or real(*args))
    History().session("s").append("b", "2")
    assert calls == ["write", "fsync"]
    History().session("s").trim(keep=1)
    assert calls[-4:] == ["write", "fsync", "replace", "fsync"]


def test_ids_are_never_reused(home):
    session = History().session("s")
    assert [session.append("a", "b").id for _ in range(3)] == [1, 2, 3]
    session.delete(3)
    assert session.append("a", "b").id == 4
    session.trim(keep=0)
    assert session.append("a", "b").id == 5
    session.delete_session()
    with session.path.open("ab") as file:
        file.write(b'{"id":6,"pro\n\n{"id":7\n')
    assert session.append("a", "b").id == 8


def test_a_rewrite_keeps_unknown_keys_damaged_lines_the_mode_and_a_symlink(home, tmp_path):
    kept = b'{"response": "\\u00e9", "id": 3, "prompt": "", "mine": [1.50]}\n'
    real = write_session(tmp_path / "elsewhere", "real", ("a", ""), b"junk\n", kept, note="mine")
    real.chmod(0o640)
    link = tmp_path / "link.jsonl"
    link.symlink_to(real)
    assert Session(link, on_error=lambda error: None).trim(keep=1) == 1
    header, rest = real.read_bytes().split(b"\n", 1)
    assert (json.loads(header), rest) == ({"llmhist": 1, "next_id": 4, "note": "mine"}, b"junk\n" + kept)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert [lock.name for lock in tmp_path.rglob("*.lock")] == ["real.jsonl.lock"]


def test_waiting_for_a_lock_is_bounded_and_readers_do_not_wait(home, monkeypatch):
    path = write_session(home, "s", ("a", "b"))
    holder = python(
        f"from llmhist.store.durable import *\nwith locked({str(path)!r}): print(flush=True); os.read(os.pipe()[0], 1)"
    )
    holder.stdout.readline()
    monkeypatch.setattr(durable, "LOCK_WAIT_SECONDS", 0.05)
    try:
        assert History().session("s").message_count == 1
        with pytest.raises(WriteError, match="locked by another process"):
            History().session("s").append("c", "d")
    finally:
        holder.kill()
        holder.communicate()
    assert History().session("s").append("c", "d").id == 2


@pytest.mark.parametrize(
    "action", [["append", "a", "b"], ["trim", "--keep", "0", "-y"], ["delete", "1", "-y"], ["redact", "p", "-y"]]
)
def test_writing_to_another_tools_file_is_refused_and_names_import(tmp_path, action):
    log = tmp_path / "log.jsonl"
    log.write_bytes(before := line({"prompt": "p", "response": "r"}))
    result = run(*action, "-s", log)
    assert (result.status, log.read_bytes(), list(tmp_path.iterdir())) == (2, before, [log])
    assert "llmhist import" in result.err


@pytest.mark.parametrize("name", ["", ".", "..", " ", "a\nb", "a\0b", "x" * 201, "caf\udce9"], ids=range(8))
def test_a_name_that_is_no_plain_file_name_is_refused(name):
    with pytest.raises(InputError):
        History().session(name)


@pytest.mark.parametrize("prompt", ["caf\udce9", "x" * (64 << 20)], ids=["not UTF-8", "too large"])
def test_a_message_that_cannot_be_stored_is_refused_and_leaves_no_trace(home, prompt):
    path = write_session(home, "s", ("a", "b"))
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"UTF-8|64 MiB"):
        History().session("s").append(prompt, "")
    assert path.read_bytes() == before
