import pytest

from llmhist import ReadError, Session
from tests.importers.builders import TIME, lines


def log(*responses, **facts):
    return lines(*({"prompt": "q", "response": response, **facts} for response in responses))


def test_an_entry_carries_its_whole_record_and_line(load):
    record = {"id": 7, "prompt": "q", "response": None, "timestamp": TIME, "model": "m", "origin": {"branch": True}}
    [entry] = load(b"\n" + lines(record)).entries
    assert (entry.record, entry.line, entry.model, entry.branch) == (record | {"response": ""}, 2, "m", True)
    assert entry.timestamp.isoformat() == "2026-03-01T09:30:00+00:00"


def test_a_header_gives_the_title_and_system_prompt(load):
    [conversation] = load(lines({"llmhist": 1, "title": "Herons", "system": "Be brief."}) + log("a")).conversations
    assert (conversation.title, conversation.system) == ("Herons", "Be brief.")


def test_a_newer_session_format_is_refused(load):
    with pytest.raises(ReadError, match="format 2 is newer"):
        load(lines({"llmhist": 2}) + log("a"))


def test_each_change_of_session_starts_a_conversation(load):
    data = log("1", "2", session="x") + log("3", session="y") + log("4", session="x")
    first, second, third = load(data).conversations
    assert first.id == third.id != second.id


@pytest.mark.parametrize("record", [{"prompt": "q"}, {"prompt": None, "response": "a"}, {"prompt": "q", "response": 1}])
def test_a_record_without_both_texts_is_an_error(load, record):
    assert [error.line for error in load(log("a") + lines(record)).errors] == [2]


def test_names_stay_as_a_log_grows_and_differ_between_messages_and_logs(load):
    names = load(log("a", "a", "b")).names
    assert load(log("a", "a")).names == names[:2]
    assert len(set(names)) == 3
    assert load(log("a", "a", "c")).names[2] != names[2]
    assert load(log("z")).conversations[0].id != names[0][0]


@pytest.mark.parametrize("facts", [{"timestamp": TIME}, {"origin": {"key": "k"}}])
def test_a_response_may_grow_when_something_else_tells_the_message_apart(load, facts):
    assert load(log("a", **facts)).names == load(log("a and more", **facts)).names


def test_keys_can_be_left_out(load):
    assert [entry.key for entry in load(log("a"), keys=False).entries] == [""]


def test_a_log_that_is_emptied_while_it_is_read_is_an_error(tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(lines(*({"prompt": "q" * 1000, "response": "a"},) * 1000))
    messages = Session(log).messages()
    next(messages)
    log.write_bytes(b"")
    with pytest.raises(ReadError, match="shrank"):
        list(messages)
