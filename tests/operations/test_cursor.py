"""Waiting for the next message, and logs that are rotated, emptied or replaced under a cursor."""

import gzip
import os
import random
import threading
import time

import pytest

from llmhist import History, InputError, ReadError, Session
from tests.program import line, record, run, start, write_session


def entries(*prompts, **fields):
    return b"".join(line({"prompt": prompt, "response": "r", **fields}) for prompt in prompts)


class Reader:
    def __init__(self, path):
        self.errors, self.notes = [], []
        self.cursor = Session(path, on_error=self.errors.append).cursor()

    def take(self, count=99, **options):
        """The prompts of the next messages."""
        prompts = ""
        for _ in range(count):
            with self.cursor.take(on_note=self.notes.append, **options) as message:
                if message is None:
                    break
                prompts += message.prompt
        return prompts

    @property
    def told(self):
        return len(self.notes), len(self.errors)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


def soon(*actions):
    def act():
        for action in actions:
            time.sleep(0.15)
            action()

    threading.Thread(target=act).start()


def add(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.mark.parametrize("new", ["x", "xy", "xyz", "xbz", "byz", "bbb"])
def test_a_replaced_log_is_read_from_its_start_with_a_note(log, new):
    log.write_bytes(entries(*"ab"))
    reader = Reader(log)
    assert reader.take() == "ab"
    log.write_bytes(entries(*new))
    assert (reader.take(), reader.told) == (new, (1, 0))


def test_a_log_of_the_same_prompts_with_other_responses_or_times_is_another_log(log):
    reader = Reader(log)
    for fields in ({}, {"response": "other"}, {"timestamp": 1772357400}, {"timestamp": 1772357401}):
        log.write_bytes(entries(*"ab", **fields))
        assert reader.take() == "ab"


def test_a_log_that_was_seen_empty_is_new_even_with_the_same_records(log):
    log.write_bytes(entries(*"ab"))
    reader = Reader(log)
    reader.take()
    log.write_bytes(b"")
    assert reader.take() == ""
    log.write_bytes(entries(*"abc"))
    assert (reader.take(), reader.told) == ("abc", (1, 0))


def test_records_that_are_known_to_be_lost_are_an_error_once(log):
    log.write_bytes(entries(*"abc"))
    assert run("next", "-s", log).status == 0
    log.write_bytes(entries(*"xy"))
    first, second = (run("next", "-s", log, "--prompt") for _ in range(2))
    assert (first.status, first.out, second.status, second.out, second.err) == (2, "x\n", 0, "y\n", "")
    assert f"{log}: the file was rotated, cut or replaced before all its messages were given" in first.err


@pytest.mark.parametrize("how", ["rename", "copy", "gzip", "date"])
@pytest.mark.parametrize("new", ["wxyz", "", "abcd"])
def test_the_rest_of_a_rotated_log_comes_before_the_new_one(log, how, new):
    log.write_bytes(entries(*"abc"))
    reader = Reader(log)
    assert reader.take(2) == "ab"
    add(log, entries("d"))
    if how in ("rename", "date"):
        log.rename(f"{log}.1" if how == "rename" else f"{log}-20260301")
        log.write_bytes(entries(*new))
    else:
        copy, pack = ("log.jsonl.1", bytes) if how == "copy" else ("log.jsonl.1.gz", gzip.compress)
        log.with_name(copy).write_bytes(pack(log.read_bytes()))
        log.write_bytes(entries(*new, timestamp=1772357400))
    assert (reader.take(), reader.told) == ("cd" + new, (0, 0))
    add(log, entries("!"))
    assert reader.take() == "!"


def test_a_rotated_copy_that_cannot_be_read_is_named_and_passed(log):
    log.write_bytes(entries(*"ab"))
    reader = Reader(log)
    reader.take(1)
    log.rename(f"{log}.2")
    log.with_name("log.jsonl.1").write_bytes(line({"question": "c"}))
    log.write_bytes(entries(*"de"))
    assert (reader.take(), [error.path for error in reader.errors]) == ("bde", [f"{log}.1"])


def test_no_record_is_lost_or_repeated_whenever_the_log_grows_rotates_and_is_read(log):
    rng, reader, written, taken = random.Random(4), Reader(log), "0", ""
    log.write_bytes(entries("0"))
    taken, rotations = reader.take(), 0
    for number in range(1, 80):
        action = rng.random()
        if action < 0.5:
            add(log, entries(prompt := f",{number}"))
            written += prompt
        elif action < 0.65:
            for old in range(rotations, 0, -1):
                os.rename(f"{log}.{old}", f"{log}.{old + 1}")
            log.rename(f"{log}.1")
            log.touch()
            rotations += 1
        else:
            taken += reader.take(rng.randint(1, 2))
    assert (taken + reader.take(), reader.told) == (written, (0, 0))


def test_a_log_that_grows_is_saved_anew_or_loses_its_first_lines_is_the_same_log(log):
    timed = [line({"prompt": prompt, "response": "r", "timestamp": 1772357400}) for prompt in "abcde"]
    log.write_bytes(b"".join(timed[:2]))
    reader = Reader(log)
    assert reader.take() == "ab"
    log.with_name("new").write_bytes(b"".join([timed[0], timed[1].replace(b'"r"', b'"r, and more"'), timed[2]]))
    log.with_name("new").replace(log)
    assert reader.take() == "c"
    log.write_bytes(b"".join(timed[2:]))
    assert (reader.take(), reader.told) == ("de", (0, 0))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_session_file_that_is_started_afresh_is_read_from_its_start(home, count):
    path = write_session(home, "s", ("a", ""), ("b", ""))
    reader = Reader(path)
    reader.take()
    write_session(home, "s", *((prompt, "") for prompt in "xyz"[:count]))
    assert (reader.take(), reader.told) == ("xyz"[:count], (1, 0))


@pytest.mark.parametrize(
    "change",
    [
        lambda session: History().redact("b"),
        lambda session: session.delete(2),
        lambda session: session.trim(keep=0),
        lambda session: session.delete_session(),
    ],
)
def test_a_session_that_llmhist_rewrites_is_the_same_session(home, change):
    reader, session = Reader(write_session(home, "s", ("a", ""), ("b", ""))), History().session("s")
    reader.take()
    change(session)
    assert reader.take() == ""
    session.append("c", "")
    assert (reader.take(), reader.told) == ("c", (0, 0))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (entries(*"abc"), "c"),
        (entries("x"), "x"),
        (line(record(2, "b")) + line(record(7, "c")), "c"),
        (line(record(8, "x")) + line(record(1, "y")), "xy"),
    ],
    ids=["grown", "cut", "without its first line", "replaced"],
)
def test_a_logs_cursor_from_release_1_0_goes_on(home, log, content, expected):
    log.write_bytes(content)
    reader = Reader(log)
    reader.cursor.reset()
    [saved] = home.rglob("*.cursor")
    saved.write_text('{"id":2,"index":2}\n')
    assert reader.take() == expected


def test_waiting_gives_a_record_once_its_line_is_whole(log):
    data = entries("a", "é")
    cut = data.index("é".encode()) + 1
    reader = Reader(log)
    soon(lambda: add(log, data[:9]), lambda: add(log, data[9:cut]), lambda: add(log, data[cut:]))
    assert (reader.take(2, wait=True, timeout=60), reader.told) == ("aé", (0, 0))


def test_waiting_goes_on_through_a_rotation(log):
    log.write_bytes(entries("a"))
    reader = Reader(log)
    reader.take()
    soon(lambda: log.rename(f"{log}.1"), log.touch, lambda: add(log, entries("b")))
    assert (reader.take(1, wait=True, timeout=60), reader.told) == ("b", (0, 0))


@pytest.mark.parametrize("where", [{}, {"first": True}, {"after": 0}])
def test_peek_waits_too_and_does_not_move(home, where):
    session = History().session("s")
    assert session.cursor().peek(wait=True, timeout=0.01, **where) is None
    soon(lambda: session.append("a", ""))
    assert session.cursor().peek(wait=True, timeout=60, **where).id == 1 == session.cursor().peek().id


def test_a_file_that_can_never_be_read_is_not_waited_for(log):
    log.write_bytes(line({"question": "a"}))
    with pytest.raises(ReadError, match="prompt"):
        Session(log).cursor().peek(wait=True)


@pytest.mark.parametrize(
    "options", [{"timeout": 1}, {"wait": True, "timeout": -1}, {"wait": True, "timeout": float("nan")}]
)
def test_a_wrong_timeout_is_refused(options):
    with pytest.raises(InputError, match="timeout"):
        History().session().cursor().peek(**options)


def test_waiting_commands_hold_no_lock_and_each_get_a_different_message():
    waiting = [start("next", "-s", "new", "--wait", "--timeout", 100, "--refs") for _ in range(2)]
    assert all(b"waiting for it" in process.stderr.readline() for process in waiting)
    late = run("next", "-s", "new", "--wait", "--timeout", "0.2")
    assert (late.status, late.out) == (1, "")
    for _ in waiting:
        History().session("new").append("q", "a")
    assert sorted(process.communicate()[0] for process in waiting) == [b"new:1\n", b"new:2\n"]


@pytest.mark.parametrize("args", ["--timeout 1", "--wait --reset"])
def test_flags_that_cannot_go_together_are_refused(args):
    assert run("next", *args.split()).status == 2
