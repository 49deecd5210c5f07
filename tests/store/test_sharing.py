"""A session file that another process locks, cuts or rewrites while it is in use."""

import os

import pytest

from llmhist import History, ReadError, WriteError
from llmhist.reading import sweep
from llmhist.store import durable, snapshot, system
from llmhist.store.writer import writing
from tests.program import line, record, start, write_session

MANY = [("question " * 20, "answer")] * 3000


@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
@pytest.mark.parametrize(
    "read",
    [
        lambda history: history.session("s").messages(),
        lambda history: history.session("s").export("jsonl"),
        lambda history: history.find("answer"),
    ],
    ids=["messages", "export", "find"],
)
def test_a_file_that_shrinks_under_a_reader_is_an_error_that_names_it(home, monkeypatch, read, kept):
    monkeypatch.setattr(sweep, "PART_BYTES", 50_000)
    monkeypatch.setattr("llmhist.reading.parallel.forkable_cores", lambda: 1)
    path = write_session(home, "s", *MANY)
    found = iter(read(History()))
    next(found)
    os.truncate(path, int(path.stat().st_size * kept))
    with pytest.raises(ReadError, match="shrank") as raised:
        list(found)
    assert raised.value.path == str(path)


def test_a_file_that_is_emptied_under_a_backward_reader_is_an_error(home):
    path = write_session(home, "s", *MANY)
    found = History().session("s").messages(reverse=True)
    next(found)
    os.truncate(path, 0)
    with pytest.raises(ReadError, match="shrank"):
        list(found)


def test_list_exits_2_when_its_file_is_emptied(home):
    path = write_session(home, "default", *MANY)
    process = start("list", "--json")
    process.stdout.readline()
    os.truncate(path, 0)
    _, err = process.communicate()
    assert (process.returncode, f"{path}: the file shrank" in err.decode()) == (2, True)


def test_a_rewrite_of_a_file_that_shrinks_stores_nothing(home):
    path = write_session(home, "s", *MANY)

    def cut(record):
        os.truncate(path, 100_000)
        return record

    before = path.read_bytes()
    with pytest.raises(ReadError, match="shrank"), writing(str(path), print) as writer:
        writer.rewrite(cut)
    assert path.read_bytes() == before[:100_000]


def test_a_torn_line_that_a_writer_removes_while_the_file_is_opened_is_no_error(home, monkeypatch):
    path = write_session(home, "s", ("a", ""), line(record(2))[:30])
    whole, read_at = path.stat().st_size - 30, snapshot.read_at
    monkeypatch.setattr(snapshot, "read_at", lambda *args: os.truncate(path, whole) or read_at(*args))
    assert [message.id for message in History().session("s")] == [1]


def test_a_file_system_that_gives_short_reads_loses_nothing(home, monkeypatch):
    write_session(home, "s", *MANY[:50])
    read_at = snapshot.read_at
    monkeypatch.setattr(snapshot, "read_at", lambda fd, size, offset: read_at(fd, min(size, 70), offset))
    assert History().session("s").message_count == 50


def test_a_writer_that_must_not_wait_is_refused_while_the_lock_is_held(home):
    path = str(write_session(home, "s", ("a", "")))
    with durable.locked(path):
        for attempt in (durable.locked(path, wait=False), writing(path, print, wait=False)):
            with pytest.raises(WriteError, match="is locked by another process"), attempt:
                pass
    with writing(path, print, wait=False) as writer:
        assert writer.number({})["id"] == 2


@pytest.mark.parametrize("change", [lambda w: w.rewrite(lambda record: record), lambda w: w.append([])])
def test_a_writer_closes_the_file_before_it_renames_over_it(home, monkeypatch, change):
    path, rename_over, renamed = write_session(home, "s", ("a", "")), system.rename_over, []
    with writing(str(path), print) as writer:
        monkeypatch.setattr(
            system, "rename_over", lambda *both: renamed.append(writer.snapshot._fd) or rename_over(*both)
        )
        writer.header["title"] = "new"
        change(writer)
    assert (renamed, History().session("s").title) == ([-1], "new")
