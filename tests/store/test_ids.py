"""An id that a reader has seen never names another message, and ids that don't rise are always reported."""

import errno
import json
import os

import pytest

from llmhist import History, ReadError, WriteError
from llmhist.reading import sweep
from llmhist.store.records import MAX_ID
from llmhist.store.writer import writing
from tests.program import line, record, run, stored, write_session


def take(cursor):
    with cursor.take() as message:
        return message and (message.id, message.prompt)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), SystemExit(143), ReadError("log", "cut short")])
def test_messages_that_were_read_during_a_stopped_append_keep_their_ids(home, fault):
    path = write_session(home, "s", ("a", ""))
    session = History().session("s")
    cursor = session.cursor()

    def batch(writer):
        yield writer.number({"prompt": "imported", "response": ""})
        assert [take(cursor), take(cursor)] == [(1, "a"), (2, "imported")]
        raise fault

    with pytest.raises(type(fault)), writing(str(path), print) as writer:
        writer.append(batch(writer))
    session.append("c", "")
    assert take(cursor) == (3, "c")
    assert [each["prompt"] for each in stored(home, "s")] == ["a", "imported", "c"]


@pytest.mark.parametrize(("missing", "next_id"), [(9, 3), (1, 4)], ids=["torn", "all but the newline"])
def test_a_disk_that_fills_up_keeps_the_whole_lines_and_every_id_that_could_be_seen(
    home, monkeypatch, missing, next_id
):
    path = write_session(home, "s", ("a", ""))
    write = os.write

    def fill_up(fd, data):
        if len(data) == missing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(fd, data[:-missing] if b"too much" in bytes(data) else data)

    with monkeypatch.context() as patch, pytest.raises(WriteError, match="No space"), writing(str(path), print) as w:
        patch.setattr(os, "write", fill_up)
        w.append(w.number({"prompt": prompt, "response": ""}) for prompt in ("fits", "too much"))
    assert [each["prompt"] for each in stored(home, "s")] == ["a", "fits"]
    assert History().session("s").append("c", "").id == next_id


def test_the_id_of_an_append_that_could_not_be_synced_is_not_given_again(home, monkeypatch):
    write_session(home, "s", ("a", ""))
    session, seen = History().session("s"), []

    def fail(fd):
        seen.extend(message.id for message in session)
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(WriteError):
        patch.setattr(os, "fsync", fail)
        session.append("undone", "")
    session.append("c", "")
    assert (seen, [each["id"] for each in stored(home, "s")]) == ([1, 2], [1, 3])


def test_a_session_that_has_used_its_last_id_refuses_more_and_stays_readable(home):
    path = write_session(home, "s", next_id=MAX_ID)
    session = History().session("s")
    assert session.append("a", "b").id == MAX_ID
    before = path.read_bytes()
    with pytest.raises(WriteError, match="used up its ids"):
        session.append("c", "d")
    assert path.read_bytes() == before
    assert run("show", f"s:{MAX_ID}", "--refs").lines == [f"s:{MAX_ID}"]
    assert session.trim(keep=0) == 1
    assert (list(session), History().doctor().errors) == ([], [])
    with pytest.raises(WriteError, match="used up its ids"):
        session.append("c", "d")


def test_a_session_that_release_1_0_took_past_the_last_id_can_be_repaired(home):
    write_session(home, "s", record(MAX_ID), record(MAX_ID + 1), next_id=MAX_ID + 2)
    assert not History().doctor(repair=True).errors
    assert [message.id for message in History().session("s")] == [MAX_ID]


def test_a_damaged_header_keeps_all_18_digits_of_its_floor(home):
    path = write_session(home, "s", next_id=10**17)
    path.write_bytes(path.read_bytes().replace(b"}", b",}"))
    assert History().session("s").append("a", "b").id >= 10**17


def test_every_ref_that_find_prints_for_a_log_can_be_shown(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(b"".join(line(record(id, f"p{id}")) for id in (MAX_ID, MAX_ID + 1, str(MAX_ID + 2))))
    refs = [str(hit.message.ref) for hit in History().find("p", paths=[log])]
    shown = run("show", *refs, "--json").lines
    assert [json.loads(each)["prompt"] for each in shown] == [f"p{MAX_ID + more}" for more in range(3)]


@pytest.mark.parametrize("part_bytes", [40, 100, 170, 1000, 1 << 20])
@pytest.mark.parametrize("reverse", [False, True])
def test_an_id_that_does_not_rise_is_reported_once_wherever_the_file_is_divided(home, monkeypatch, part_bytes, reverse):
    monkeypatch.setattr(sweep, "PART_BYTES", part_bytes)
    write_session(home, "s", record(1), record(1, "x" * 900), b"\n" * 200, record(1), record(5), record(4))
    for read in (lambda h: h.find("answer", reverse=reverse), lambda h: h.session("s").messages(reverse=reverse)):
        errors = []
        assert len(list(read(History(on_error=errors.append)))) == 5
        assert sorted((error.line, error.cause.split(",")[0]) for error in errors) == [
            (3, "id 1 follows id 1"),
            (204, "id 1 follows id 1"),
            (206, "id 4 follows id 5"),
        ]


def test_check_fails_on_a_repeated_id_in_a_large_session(home):
    write_session(home, "default", record(1, "x" * 3_000_000), record(1, "x" * 3_000_000))
    result = run("check", "--complete")
    assert (result.status, "id 1 follows id 1" in result.err) == (2, True)
