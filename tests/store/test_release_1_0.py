"""A history that release 1.0.0 itself wrote, from the transcript beside it: release-1.0/write.sh tells how."""

import json
import shutil
from pathlib import Path

import pytest

from llmhist import History
from tests.program import files_holding

FOLDER = Path(__file__).parent / "release-1.0"
AGENT = "claude-code-20260302-b44ffd586d"


@pytest.fixture
def history(home):
    shutil.copytree(FOLDER / "history", home, copy_function=shutil.copyfile)  # Wine 8 has no CopyFile2.
    return History()


def lines(home, name):
    return [json.loads(each) for each in (home / "sessions" / f"{name}.jsonl").read_bytes().splitlines()]


def test_every_stored_field_is_read_and_nothing_is_damaged(history, home):
    assert sorted((each.name, each.message_count) for each in history.sessions()) == [(AGENT, 3), ("notes", 2)]
    for name in (AGENT, "notes"):
        assert [m.to_dict() for m in history.session(name)] == [e | {"session": name} for e in lines(home, name)[1:]]
    assert [(m.id, m.marks) for m in history.session(AGENT)] == [(2, ["redacted"]), (4, []), (5, [])]
    assert [str(hit.message.ref) for hit in history.find("brûlée|右", extended=True)] == [f"{AGENT}:4", "notes:1"]
    diagnosis = history.doctor()
    assert (diagnosis.session_count, diagnosis.message_count, diagnosis.errors) == (2, 5, [])


@pytest.mark.parametrize(("name", "cursor", "ids"), [(AGENT, "job", [4, 5]), ("notes", "default", [2])])
def test_its_cursors_go_on_where_they_stood(history, name, cursor, ids):
    given, notes = [], []
    for _ in range(len(ids) + 1):
        with history.session(name).cursor(cursor).take(on_note=notes.append) as message:
            given.append(message and message.id)
    assert (given, notes) == ([*ids, None], [])


def test_its_ids_are_not_given_again(history):
    assert not history.session("scratch").exists
    assert [history.session(name).append("q", "a").id for name in (AGENT, "notes", "scratch")] == [6, 3, 2]


def test_a_rewrite_keeps_what_it_remembers_of_removed_messages(history, home):
    header, first, *rest = lines(home, AGENT)
    history.session(AGENT).trim(keep=2)
    assert lines(home, AGENT) == [header | {"dropped": [*header["dropped"], first["origin"]["key"]]}, *rest]


def test_importing_its_transcript_again_adds_calls_and_brings_back_nothing_that_was_removed(history, home):
    before = [(m.id, m.prompt, m.response) for m in history.session(AGENT)]
    assert history.import_chats(FOLDER / "transcript.jsonl").added == 0
    assert [(m.id, m.prompt, m.response) for m in history.session(AGENT)] == before
    assert [call.input for call in history.session(AGENT).get_message(5).tools] == ["pytest -q"]
    for redacted_deleted_or_trimmed in ("crumb-4471-rye", "Millbrook", "oven.py"):
        assert redacted_deleted_or_trimmed in (FOLDER / "transcript.jsonl").read_text("utf-8")
        assert files_holding(home, redacted_deleted_or_trimmed) == []
