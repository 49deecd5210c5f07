"""Where Windows differs: open files, file names, line ends, pipes and arguments."""

import sys
import threading

import pytest

from llmhist import History, InputError, Session, WriteError
from llmhist.store import system
from tests.program import run, start, stored, write_session

only_windows = pytest.mark.skipif(sys.platform != "win32", reason="about Windows")
MANY = [("question " * 50, "answer")] * 2000


@pytest.fixture
def reader(home):
    """A process that has the session open, and waits for its output to be read."""
    write_session(home, "default", *MANY)
    process = start("list", "--json")
    assert process.stdout.read(1) == b"{"
    yield process
    process.kill()
    process.wait()


def test_a_rewrite_succeeds_while_another_process_reads_and_that_reader_loses_nothing(home, reader):
    lines = []
    finishing = threading.Timer(1, lambda: lines.extend(reader.stdout))
    finishing.start()
    assert History().session().trim(keep=1) == len(MANY) - 1
    finishing.join()
    assert (len(lines), reader.wait(), len(stored(home))) == (len(MANY), 0, 1)


@only_windows
def test_a_reader_that_never_finishes_stops_a_rewrite_but_not_an_append(home, reader, monkeypatch):
    monkeypatch.setattr(system, "RENAME_WAIT_SECONDS", 0.1)
    with pytest.raises(WriteError, match="another program has it open"):
        History().session().trim(keep=1)
    assert History().session().append("a", "b").id == len(MANY) + 1 == len(stored(home))
    assert not list(home.rglob("*.tmp"))


def test_a_closed_pipe_is_no_error(reader):
    reader.stdout.close()
    assert (reader.stderr.read(), reader.wait()) == (b"", 0)


@only_windows
@pytest.mark.parametrize(
    "name", ["a:b", "work:2", "a?", "a*b", "<a>", 'a"b', "a|b", "end.", "end ", "con", "NUL", "com1", "aux.notes"]
)
def test_a_name_that_windows_forbids_is_refused_with_the_reason(home, name):
    with pytest.raises(InputError, match="Windows"):
        History().session(name).append("a", "b")
    with pytest.raises(InputError, match="Windows"):
        History().session().cursor(name)
    assert not home.exists()


@pytest.mark.parametrize("name", ["console", "com10", "a.con", "café 数据", "50% & more"])
def test_a_name_that_only_looks_forbidden_works(name):
    History().session(name).append("a", "b")
    assert [summary.name for summary in History().sessions()] == [name]
    assert History().session(name).cursor(name).peek().id == 1


@only_windows
def test_a_drive_that_does_not_exist_is_an_error():
    with pytest.raises(WriteError, match="can't write"):
        Session(r"Q:\chats\work.jsonl").append("a", "b")


def test_line_ends_pass_through_pipes_and_the_file_unchanged(home):
    text = "unix\nwindows\r\nold mac\rend of file\x1a é\n"
    assert run("append", "q", "-", stdin=text).status == 0
    assert run("show", "1", "--response").out == text
    assert b"\r" not in (home / "sessions" / "default.jsonl").read_bytes()


def test_arguments_are_text_and_never_expanded(home, tmp_path):
    (tmp_path / "file.txt").touch()
    assert run("append", "*.txt", "~ %PATH% $PATH", cwd=tmp_path).status == 0
    assert [(each["prompt"], each["response"]) for each in stored(home)] == [("*.txt", "~ %PATH% $PATH")]


def test_a_ref_to_a_file_by_its_full_path_can_be_shown(tmp_path):
    path = write_session(tmp_path / "elsewhere", "s", ("a", "b"))
    [hit] = History().find("a", paths=[path])
    assert run("show", hit.message.ref, "--response").out == "b\n"
