"""How calls are stored: cut to size, without output if so asked, and completed by later imports."""

import pytest

from llmhist import History
from llmhist.text import jsontext
from tests.program import run
from tests.transcript import SESSION, Transcript, eventful, messages, save


def outputs():
    return [call.output for message in messages() for call in message.tools]


def test_output_past_a_mebibyte_loses_its_middle(tmp_path):
    output = "start" + "é" * (1 << 20) + "end"
    History().import_chats(Transcript().user("q").runs("make", output).save(tmp_path / "t.jsonl"))
    [call] = messages()[0].tools
    assert (call.output[:6], call.output[-4:], len(call.output) + call.cut) == ("starté", "éend", len(output))
    assert (1 << 20) - 4 < len(call.output.encode()) <= 1 << 20
    assert next(History().calls(paths=tmp_path / "t.jsonl")).output == output


def test_a_message_never_passes_the_limit_because_of_its_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(jsontext, "MAX_MESSAGE_BYTES", 100_000)
    transcript = Transcript().user("q")
    for number in range(30):
        transcript.runs(f"step {number}", "\0" * 5000)
    assert History().import_chats(transcript.save(tmp_path / "t.jsonl")).added == 1
    [message] = messages()
    assert [call.input for call in message.tools] == [f"step {number}" for number in range(30)]
    assert History().session(message.session).path.stat().st_size < 100_000


@pytest.mark.parametrize("way", ["flag", "config"])
def test_output_can_be_left_out_and_added_later(tmp_path, home, way):
    path = Transcript().user("q").runs("ls", "a.py").save(tmp_path / "t.jsonl")
    if way == "config":
        save(home / "config.toml", b"[import]\ntool_output = false")
    result = run("import", path, *["--no-tool-output"] * (way == "flag"))
    assert (result.status, result.err, outputs()) == (0, "", [None])
    assert (History().import_chats(path, tool_output=True).updated, outputs()) == (1, ["a.py"])
    assert (History().import_chats(path, tool_output=False).updated, outputs()) == (0, ["a.py"])


def test_only_the_first_import_that_stores_output_warns_of_secrets(tmp_path):
    first, second = (run("import", Transcript(id).user("q").runs("ls", "x").save(tmp_path / id)).err for id in "ab")
    assert ("check --secrets" in first, "--no-tool-output" in first, second) == (True, True, "")


def test_output_stays_when_its_side_file_has_expired(tmp_path):
    side = save(tmp_path / SESSION / "tool-results" / "x.txt", b"long " * 100)
    transcript = Transcript().user("q").runs("make", "<persisted-output>\nFull output saved to: /x.txt\n")
    History().import_chats(transcript.save(tmp_path / "t.jsonl"))
    side.unlink()
    assert History().import_chats(transcript.says("done").save(tmp_path / "t.jsonl")).updated == 1
    assert outputs() == ["long " * 100]


@pytest.mark.parametrize("seed", range(4))
def test_importing_a_transcript_as_it_grows_stores_what_one_import_of_the_whole_does(tmp_path, seed):
    transcript, whole = eventful(seed), History(tmp_path / "whole")
    for count in [*range(1, len(transcript.records), 2), None]:
        History().import_chats(transcript.save(tmp_path / "t.jsonl", count))
    whole.import_chats(tmp_path / "t.jsonl")
    assert messages() == messages(whole)


def test_a_repeated_filter_keeps_the_calls_of_each_value(tmp_path):
    path = Transcript().user("q").runs("ls").calls("Edit").calls("Read").save(tmp_path / "t.jsonl")
    assert run("calls", "", path, "--kind", "shell", "--kind", "edit", "-c").out == "2\n"
