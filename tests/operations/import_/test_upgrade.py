"""Importing over a history that llmhist 1.0 itself wrote."""

import json
import re
from collections import Counter
from itertools import count

import pytest

from llmhist import History
from tests.importers.builders import lines
from tests.importers.editors import editor_sources
from tests.program import files_holding
from tests.shared import DATA, needs_data
from tests.transcript import Transcript, eventful, messages, save


def rows():
    return [(each.id, each.prompt, each.response, [call.input for call in each.tools]) for each in messages()]


def contents(history=None):
    """All that is said and done, however it is divided into messages."""
    found = messages(history)
    return (
        Counter(message.prompt for message in found if message.prompt),
        Counter(part for message in found for part in message.response.split("\n\n") if part),
        Counter((call.input, call.output) for message in found for call in message.tools),
    )


def test_messages_keep_their_ids_and_gain_calls_and_missed_prompts_are_appended(tmp_path, release_1_0):
    transcript = Transcript().user("q1").says("a").is_refused("not so").says("b").user("Stop hook feedback:\nx")
    path = transcript.runs("lint").says("c").user("q2").says("d").save(tmp_path / "t.jsonl")
    release_1_0("import", path)
    name = messages()[0].session
    release_1_0("next", "-s", name)
    History().import_chats(path)
    assert rows() == [
        (1, "q1", "a\n\nb", ["make drop"]),
        (2, "", "c", ["lint"]),
        (3, "q2", "d", []),
        (4, "not so", "", []),
    ]
    assert (messages()[3].timestamp.minute, messages()[0].project) == (3, "/work/shop")
    assert History().session(name).cursor().peek().id == 2
    assert len(release_1_0("list", "-s", name, "--refs").split()) == 4


@pytest.mark.parametrize("removal", [("delete", "1", "-y"), ("trim", "--keep", "1", "-y")])
def test_what_lies_inside_a_removed_message_stays_away(tmp_path, home, release_1_0, removal):
    transcript = Transcript().user("q1").says("a").is_refused("private words").runs("private command").says("private b")
    path = transcript.user("q2").runs("ls").says("c").save(tmp_path / "t.jsonl")
    release_1_0("import", path)
    release_1_0(*removal, "-s", messages()[0].session)
    History().import_chats(path)
    assert (rows(), files_holding(home, "private")) == ([(2, "q2", "c", ["ls"])], [])


@pytest.mark.parametrize("target", [None, "all"])
@pytest.mark.parametrize("is_answered", [True, False])
def test_a_sub_agent_of_a_removed_message_stays_away(tmp_path, home, release_1_0, target, is_answered):
    transcript = Transcript()
    for word in ("private", "kept"):
        transcript.user(f"{word} prompt").says("on it").calls("Task")
        inner = Transcript().user(f"{word} task").runs(f"{word} command")
        for number, record in enumerate(inner.records):
            record["timestamp"] = transcript.records[-1]["timestamp"].replace(":00+", f":0{number + 1}+")
        transcript.progress(word, inner).gets("done")
        if is_answered:
            transcript.says("done")
    path = transcript.save(tmp_path / "t.jsonl")
    release_1_0("import", path, *["-s", target] * bool(target))
    release_1_0("delete", "1", "-y", "-s", messages()[0].session)
    summary = History().import_chats(path, session=target)
    assert (sorted(contents()[0]), files_holding(home, "private")) == (["kept prompt", "kept task"], [])
    assert summary.skipped == {"message trimmed or deleted earlier": 2}


def test_masks_are_learned_from_the_whole_history_before_any_call_is_stored(tmp_path, home, release_1_0):
    Transcript("a").user("q").runs("env", "KEY=hunter22").is_refused("not hunter22").says("a").save(
        tmp_path / "p/a.jsonl"
    )
    Transcript("z").user("q").says("a").is_refused("no").says("hunter22 it is").save(tmp_path / "p/z.jsonl")
    release_1_0("import", tmp_path / "p")
    release_1_0("redact", "hunter22", "-y")
    History().import_chats(tmp_path / "p")
    assert files_holding(home, "hunter22") == []
    assert contents()[1] == Counter({"a": 2, "[REDACTED] it is": 1})


def test_another_sessions_summary_stops_being_the_title(tmp_path, release_1_0):
    path = Transcript().user("Mine").line("summary", summary="Theirs", leafUuid="x").save(tmp_path / "t.jsonl")
    release_1_0("import", path)
    assert History().sessions()[0].title == "Theirs"
    History().import_chats(path)
    assert History().sessions()[0].title == "Mine"


@pytest.mark.parametrize("target", [None, "all"])
@pytest.mark.parametrize("seed", range(3))
def test_an_upgraded_history_holds_what_a_fresh_one_does_and_nothing_twice(tmp_path, release_1_0, seed, target):
    transcript, path, fresh = eventful(seed, 40), tmp_path / "t.jsonl", History(tmp_path / "fresh")
    length = len(transcript.records)
    release_1_0("import", transcript.save(path, length // 2), *["-s", target] * bool(target))
    before = messages()
    for size in (length // 2, length * 3 // 4, None):
        History().import_chats(transcript.save(path, size), session=target)
    fresh.import_chats(path)
    after = {message.ref: message for message in messages()}
    assert contents() == contents(fresh)
    assert all(after[old.ref].response.startswith(old.response) for old in before)


def shared_sources():
    """The cases' inputs, and the samples of every format."""
    for case in sorted(DATA.glob("cases/*/case.json")):
        steps = [step["args"] for step in json.loads(case.read_text("utf-8"))["steps"]]
        yield from (case.parent / arguments[1] for arguments in steps if arguments[0] == "import" and arguments[1:])
    yield from sorted(path for folder in ("exports", "agents", "logs") for path in DATA.glob(f"{folder}/*/"))


@needs_data
@pytest.mark.parametrize("source", list(shared_sources()), ids=lambda path: str(path.relative_to(DATA)))
def test_upgrading_from_the_shared_samples_keeps_every_ref_and_doubles_no_response(tmp_path, release_1_0, source):
    def words(history=None):
        return Counter(word for message in messages(history) for word in re.findall(r"\w+", message.response))

    release_1_0("import", source)
    before, old_words = {message.ref for message in messages()}, words()
    fresh, upgraded = History(tmp_path / "fresh", on_error=print), History(on_error=print)
    fresh.import_chats(source)
    upgraded.import_chats(source)
    assert before <= {message.ref for message in messages()}
    assert words() - (words(fresh) | old_words) == Counter()
    assert (words(fresh) - words(), contents(fresh)[2] - contents()[2]) == (Counter(), Counter())
    assert set(contents(fresh)[0]) <= set(contents()[0])
    for path in (tmp_path / "history" / "cache").glob("*"):
        path.unlink()
    again = upgraded.import_chats(source)
    assert (again.added, again.updated) == (0, 0)


def amp_thread(*steps):
    def message(number, text):
        return {
            "messageId": number,
            "role": ("user", "assistant")[number % 2],
            "content": [{"type": "text", "text": text}],
        }

    return {"v": 1, "id": "T-1", "created": 1772000000000, "messages": list(map(message, count(), steps))}


def batch_row(id, answer):
    choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    body = {"id": f"c{id}", "object": "chat.completion", "choices": [choice]}
    return {"id": f"r{id}", "custom_id": id, "response": {"status_code": 200, "body": body}, "error": None}


def reply(id, text):
    content = [{"type": "text", "text": text}]
    return {
        "id": id,
        "type": "message",
        "role": "assistant",
        "content": content,
        "model": "m",
        "stop_reason": "end_turn",
    }


MISREAD = {
    "amp": ([amp_thread("q1", "private", "q2", "yes")], [amp_thread("q1", "private", "q2", "yes", "q3", "new")]),
    "batch": ([batch_row("a", "private"), batch_row("b", "yes")], [*map(batch_row, "abc", ("private", "yes", "new"))]),
}


@pytest.mark.parametrize("format", MISREAD)
def test_what_was_imported_under_a_wrong_formats_name_is_not_doubled_and_stays_deleted(tmp_path, release_1_0, format):
    first, grown = MISREAD[format]
    release_1_0("import", save(tmp_path / "log.json", lines(*first)))
    [doomed] = History().find("private")
    assert doomed.session.startswith("openai-")
    release_1_0("delete", doomed.message.ref, "-y")
    for _ in range(2):
        History().import_chats(save(tmp_path / "log.json", lines(*grown)))
    assert contents()[1] == Counter(["yes", "new"])


def test_replies_that_were_stored_as_one_message_lose_no_text(tmp_path, release_1_0):
    release_1_0("import", path := save(tmp_path / "log.jsonl", lines(reply("msg_1", "one"), reply("msg_2", "two"))))
    assert [History().import_chats(save(path, path.read_bytes())).added for _ in range(2)] == [0, 0]
    assert [message.response for message in messages()] == ["one\n\ntwo"]


def test_a_misread_task_gains_the_answers_that_stood_in_its_calls(tmp_path, release_1_0):
    path, fresh = editor_sources.roo(tmp_path, 2), History(tmp_path / "fresh")
    release_1_0("import", path)
    fresh.import_chats(path)
    History().import_chats(path)
    assert (contents(), contents()[1]["reply 1"]) == (contents(fresh), 1)


def test_a_command_that_only_calls_answered_stays_away_with_its_session(tmp_path, release_1_0):
    path = Transcript().user("q").says("a").user("<command-name>/review</command-name>").runs("ls").save(tmp_path / "t")
    release_1_0("import", path)
    release_1_0("delete", "--whole-session", messages()[0].session, "-y")
    assert (History().import_chats(path).added, messages()) == (0, [])
