from pathlib import Path

import pytest

from llmhist import History, InputError, NoMessageError, Session
from tests import samples
from tests.program import files_holding, record, run, stored, write_session


def test_a_fork_has_the_messages_up_to_one_and_goes_on_from_there(server, home):
    name = "codex-20260301-abcdef0123"
    messages = [record(id, f"q{id}", f"a{id}", extra=id) for id in (1, 3, 4, 5)]
    path = write_session(home, name, *messages, system="Be brief", project="/shop", context_from=3, source="codex")
    before = path.read_bytes()
    assert run("fork", "abcdef:4", "idea").status == 0
    assert (stored(home, "idea"), path.read_bytes()) == (messages[:3], before)
    fork = History().session("idea")
    assert (fork.parent, fork.get_message(1).project, fork.send("Hi").id) == (name, "/shop", 5)
    assert server.said() == ["Be brief", "q3", "a3", "q4", "a4", "Hi"]


def test_a_fork_has_its_own_copies_of_only_its_own_attachments(session, home):
    for label in ("heron-picture", "otter-picture"):
        Path("a.png").write_bytes(samples.png(label))
        session.send("Look", attach="a.png")
    fork = session.fork(1, "idea")
    session.delete_session()
    assert fork.read_attachment(fork.get_message(1).attachments[0]) == samples.png("heron-picture")
    fork.delete(1)
    assert files_holding(home, "-picture") == []


def test_a_fork_never_reuses_the_ids_of_a_deleted_session(session):
    old = History().session("idea")
    for each in (old, old, session, session):
        each.append("q", "a")
    old.delete_session()
    assert [message.id for message in session.fork(2, "idea")] == [3, 4]


def test_a_log_can_be_forked(server, tmp_path):
    Path("log.jsonl").write_text('{"id": 0, "prompt": "q", "response": "a"}\n' * 2)
    fork = Session("log.jsonl").fork(0, "idea")
    assert ([message.id for message in fork], fork.parent) == ([1, 2], str(tmp_path / "log.jsonl"))


def test_nothing_is_written_for_a_taken_name_a_missing_message_or_a_range(session, home):
    session.append("q", "a")
    with pytest.raises(InputError, match="exists already"):
        session.fork(1, "default")
    with pytest.raises(NoMessageError):
        session.fork(2, "idea")
    assert [run("fork", ref, "idea").status for ref in ("2", "1-2")] == [1, 2]
    assert (len(stored(home)), list(home.rglob("idea*"))) == (1, [])
