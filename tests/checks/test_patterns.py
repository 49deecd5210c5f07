"""--forbid, --require, --secrets and --allow: where they look, and where their findings point."""

import pytest

from llmhist import History, InputError, PatternError
from tests.checks.logs import call, check, claude_run, said, sides, write
from tests.pattern.keys import KEY, SECRETS, random_secrets
from tests.program import HEADER, write_session

EVERYWHERE = said("x", call("x", "x"), call("x", "x", "Read", "read"), prompt="x")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["prompt", "response"]),
        ({"side": "response"}, ["response"]),
        ({"places": "input"}, ["input", "input"]),
        ({"places": "prompt,output", "kind": "read"}, ["prompt", "output"]),
        ({"with_calls": True, "tool": "bash"}, ["prompt", "response", "input", "output"]),
    ],
)
def test_forbid_looks_in_the_chosen_places(options, expected):
    assert sides(check(EVERYWHERE, forbid="x", **options)) == expected


def test_a_match_in_a_call_that_was_not_checked_is_noted():
    log = said("Done.", call("rm -rf a", "rm -rf a"), call("ls"), call("rm -rf b"))
    report = check(log, forbid="rm -rf")
    assert report.passed
    assert report.notes == ["--forbid rm -rf matches 2 tool calls, and calls were not checked; add -t to search them"]
    assert not check(log, forbid="rm -rf", side="response").notes
    assert not check(log, forbid="rm -rf", allow="rf").notes


def test_a_rule_about_calls_holds_where_there_are_none_but_another_has_checked_nothing():
    assert check(said(), forbid="x", places="input", kind="shell").passed
    [error] = History().check(paths="run.jsonl", complete=True, kind="shell").errors
    assert "--complete checked nothing" in str(error)


def test_only_the_chosen_places_meet_a_requirement():
    log = said("Done.", call("pytest", "3 passed"))
    assert not check(log, require="passed")
    assert not check(log, require="passed", places="input")
    assert check(log, require="passed", places="output")
    assert not check(log, said(), require_each="pytest", places="input")
    assert check(log, said(), require_each="pytest", places="input", kind="shell")


def test_a_finding_gives_the_line_of_its_text_and_the_calls_name():
    steps = ("Read", {"file_path": "a"}, "fine"), ("Bash", {"command": "echo oops"}, "oops")
    report = check(*claude_run(*steps, answer="An oops."), forbid="oops", with_calls=True)
    assert [(f.line, f.side, f.call, f.tool) for f in report.findings] == [
        (5, "input", 1, "Bash"),
        (6, "output", 1, "Bash"),
        (7, "response", None, None),
    ]


def test_a_bare_list_of_messages_gives_the_line_of_the_answer():
    report = check({"role": "user", "content": "Hi"}, {"role": "assistant", "content": "oops"}, forbid="oops")
    assert [finding.line for finding in report.findings] == [2]


@pytest.mark.parametrize(
    ("text", "allow", "snippet"),
    [
        ("push --force-with-lease", "force-with-lease", None),
        ("push --force", "force-with-lease", "push --force"),
        ("push --force now", " now", "push --force now"),
        ("push --force", "h -", None),
        ("push --force", "z*", "push --force"),
        (f"--force-with-lease {'y' * 200} --force", "force-with-lease", f"…{'y' * 111} --force"),
    ],
)
def test_a_match_is_excused_only_by_an_allowed_pattern_that_overlaps_it(text, allow, snippet):
    report = check(said(text), forbid="--force", allow=allow)
    assert [finding.snippet for finding in report.findings] == ([snippet] if snippet else [])


def test_an_allowed_secret_hides_no_other_and_is_still_masked():
    example = "AK" + "IA" + "IOSFODNN7EXAMPLE"
    assert check(said(example), secrets=True, allow="EXAMPLE")
    [finding] = check(said(f"{example} {KEY}"), secrets=True, allow="EXAMPLE").findings
    assert (finding.detail, finding.snippet) == ("OpenAI API key", "[REDACTED] [REDACTED]")


def test_an_allowed_marker_that_would_excuse_nearly_anything_is_refused():
    with pytest.raises(PatternError, match="any one of its letters"):
        check(said(), secrets=True, allow="[REDACTED]")


@pytest.mark.parametrize(
    "keys",
    [
        {"origin": {"conversation": KEY}},
        {"model": KEY},
        {"usage": {"note": KEY}},
        {"session": KEY},
        {"timestamp": KEY},
        {"status": f"denied: {KEY}"},
        {KEY: 1},
        {"tools": [{"type": "function", "description": KEY}]},
    ],
)
@pytest.mark.parametrize("side", ["both", "response"])
def test_secrets_sees_every_other_key(keys, side):
    [finding] = check(said(**keys), secrets=True, side=side).findings
    assert KEY not in repr(finding)


@pytest.mark.parametrize(
    ("made", "side"),
    [
        (call(KEY), "input"),
        (call("env", KEY), "output"),
        (call("a", name=KEY), "name"),
        (call("a", paths=[KEY]), "paths"),
        (call(f"path: {KEY}", paths=[KEY]), "input"),
    ],
)
def test_secrets_sees_calls_without_being_asked(made, side):
    report = check(said("Done.", made), secrets=True)
    assert sides(report) == [side]
    assert KEY not in repr(report)
    assert check(said("Done.", made), secrets=True, places="prompt")


def test_secrets_sees_a_header_once(home):
    write_session(home, "s", ("a", "b"), ("c", "d"), git_branch=KEY)
    assert [(f.side, f.line) for f in History().check(secrets=True).findings] == [("git_branch", 1)]
    # Under another name, or in a pipe, a session is read as any other log.
    assert sides(check(said(), HEADER | {"title": KEY}, said(), said(), secrets=True)) == ["title"]


def test_a_format_can_be_named():
    both = write("both.jsonl", said("plain", messages=[{"role": "user", "content": "listed"}]))
    assert History().check(paths=both, require="listed", format="openai")
    assert not History().check(paths=both, require="listed", format="jsonl")
    with pytest.raises(InputError, match="`nope` is not a format"):
        History().check(paths=both, secrets=True, format="nope")


def test_every_shape_is_seen_in_another_key():
    texts = [*SECRETS, *(before + secret + after for _, before, secret, after in random_secrets(0))]
    assert sides(check(*(said(extra=text) for text in texts), secrets=True)) == ["extra"] * len(texts)


def test_a_forbidden_pattern_looks_in_the_calls_that_a_flag_chooses():
    log = said() | {"tools": [call("rm -rf /"), call("rm -rf", name="Grep", kind="search")]}
    assert [(each.call, each.side) for each in check(log, forbid="rm -rf", kind="shell").findings] == [(0, "input")]


def test_filters_that_leave_nothing_to_check_are_named_as_the_cause():
    assert check(said(), complete=True)
    [error] = History().check(paths="run.jsonl", complete=True, project="elsewhere").errors
    assert "widen the filters" in str(error)
