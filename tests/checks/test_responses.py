"""--complete, --valid-json and --schema."""

import pytest

from llmhist import History, InputError
from tests.checks.logs import call, check, claude_run, said
from tests.pattern.keys import KEY


def agent(minute, response, *calls, source="claude-code", **keys):
    origin = {"source": source, "conversation": "c"}
    return said(response, *calls, timestamp=f"2026-03-01T09:{minute:02}:00Z", origin=origin, **keys)


def batch_row(text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"custom_id": "1", "response": {"status_code": 200, "body": {"choices": [choice]}}}


FAILING_LINES = {
    "a prompt typed while the agent worked": ([agent(1, ""), agent(2, "Both done.")], []),
    "a missed prompt that an import appended": ([agent(1, "a"), agent(9, "b"), agent(5, "")], []),
    "a missed prompt after one that has calls": ([agent(9, "a"), agent(3, "", call("ls")), agent(5, "")], []),
    "a missed prompt after an unanswered one": ([agent(8, "a"), agent(9, ""), agent(3, "", call("ls"))], [2]),
    "a call that was followed up": ([agent(1, "", call("ls", None)), agent(2, "Done.")], []),
    "calls imported without their output": ([agent(1, "Saving.", call("ls", None), call("ls", None))], []),
    "a last prompt with no answer": ([agent(1, "a"), agent(2, "")], [2]),
    "a last call with no result": ([agent(1, "Testing.", call("ls"), call("make", None))], [1]),
    "an interruption in the middle": ([agent(1, "a", status="interrupted"), agent(2, "b")], [1]),
    "a blank in a plain log": ([said(""), said()], [1]),
    "a blank beside a log's own `ending`": ([said("", ending="happy")], [1]),
    "a blank in a chat export": ([agent(1, "", source="chatgpt"), agent(2, "a", source="chatgpt")], [1]),
    "a model that stopped without a word": ([batch_row(""), batch_row("a")], [1]),
    "a trace that holds no text": ([agent(1, "", source="otel-genai", ending="stop")], []),
    "a run that succeeded": (list(claude_run(("Bash", {"command": "ls"}, "a"))), []),
    "a run that hit its turn limit": (list(claude_run(subtype="error_max_turns")), [3]),
    "a run with no final event": (list(claude_run())[:-1], [3]),
}


@pytest.mark.parametrize(("log", "lines"), FAILING_LINES.values(), ids=FAILING_LINES)
def test_complete_judges(log, lines):
    assert [finding.line for finding in check(*log, complete=True).findings] == lines


def test_a_finding_gives_the_sources_word_for_the_ending():
    [finding] = check(*claude_run(subtype="error_max_turns"), complete=True).findings
    assert finding.detail == "truncated response (error_max_turns)"


def test_an_unknown_status_in_a_plain_log_passes_and_is_named():
    log = said(status="OK"), said(status="timeout"), said(status="timeout"), said(finish_reason=KEY), said(status=200)
    report = check(*log, complete=True)
    assert report.passed
    assert report.notes == ["--complete took an unknown status for complete: `timeout`, `[REDACTED]`"]


@pytest.mark.parametrize(
    ("response", "passes"),
    [
        (' {"a": 1}\n', True),
        ("3", True),
        ("", False),
        ("NaN", False),
        ('{"a": 1} ok', False),
        ("```json\n1\n```", False),
    ],
)
def test_valid_json(response, passes):
    assert check(said(response), valid_json=True).passed == passes


def test_a_step_that_only_calls_tools_has_no_response_to_judge():
    assert check(said("", call("ls")), said("{}"), valid_json=True)
    assert not check(said("", call("ls"), status="interrupted"), valid_json=True)


def test_a_schema_names_the_place_and_no_secret():
    schema = {"properties": {"count": {"type": "integer"}}}
    report = check(said('{"count": 1}'), said(f'{{"count": "{KEY}"}}'), schema=schema)
    [finding] = report.findings
    assert (finding.line, "$.count" in finding.detail, finding.snippet) == (2, True, '{"count": "[REDACTED]"}')


def test_a_schema_with_an_outside_reference_is_refused_before_any_log_is_read():
    with pytest.raises(InputError, match="nothing is fetched"):
        History().check(paths="absent.jsonl", schema={"$ref": "other.json"})
