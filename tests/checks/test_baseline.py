import json
from pathlib import Path

import pytest

from llmhist import History, InputError
from tests.checks.logs import call, check, said, write
from tests.pattern.keys import KEY

RULES = {"secrets": True, "forbid": "oops", "with_calls": True}
OLD = [said("An oops."), said("Done.", call("env", f"A={KEY}"))]


def rows(*log):
    return [finding.to_dict() for finding in check(*log, **RULES).findings]


def new_lines(*log):
    return [finding.line for finding in check(*log, **RULES, baseline="known.json").findings]


@pytest.fixture(autouse=True)
def known(in_scratch_folder):
    write("known.json", *rows(*OLD))


def test_known_findings_are_excused_also_on_other_lines_and_under_another_spelling_of_the_path():
    assert new_lines(said(), *OLD) == []
    report = History().check(paths=Path("run.jsonl").absolute(), **RULES, baseline=Path("known.json"))
    assert (report.passed, len(report.excused)) == (True, 2)
    assert KEY not in Path("known.json").read_text()


def test_a_repeat_another_text_or_another_file_is_new():
    assert new_lines(*OLD, OLD[0], said("Another oops.")) == [3, 4]
    assert not History().check(paths=write("other.jsonl", *OLD), **RULES, baseline="known.json")


def test_another_secret_in_the_same_place_is_new():
    assert new_lines(OLD[0], said("Done.", call("env", f"A={KEY}x"))) == [2]


def test_a_further_match_beyond_the_snippet_is_new():
    text = "An oops. " + "Then more. " * 200
    write("known.json", *rows(said(text)))
    assert new_lines(said(text + "Fine.")) == []
    assert new_lines(said(text + "And an oops.")) == [1]


def test_a_password_cannot_be_guessed_from_a_baseline():
    first, second = (rows(said(f"postgres://app:{password}@db")) for password in ("hunter22", "letmein9"))
    assert first == second != []


def test_a_report_of_the_first_release_is_a_baseline():
    write("known.json", *({key: row[key] for key in list(row)[:10]} for row in rows(said(KEY))))
    assert new_lines(said(KEY)) == []


def test_a_baseline_may_be_empty_indented_or_an_array():
    for text, lines in [
        ("", [1, 2]),
        (json.dumps(rows(*OLD), indent=2), []),
        (json.dumps(rows(*OLD)[0], indent=2), [2]),
    ]:
        Path("known.json").write_text(text, encoding="utf-8-sig")
        assert new_lines(*OLD) == lines


@pytest.mark.parametrize("text", ["FAIL --secrets: a", '{"prompt": "a", "response": "b"}', '{"rule": "secr', "3"])
def test_anything_else_is_refused(text):
    Path("known.json").write_text("\n" + text)
    with pytest.raises(InputError, match=r"known\.json:2: not a finding"):
        new_lines(*OLD)


def test_a_baseline_never_excuses_what_could_not_be_read():
    Path("run.jsonl").write_bytes(Path("run.jsonl").read_bytes() + b"junk\n")
    assert not History().check(paths="run.jsonl", **RULES, baseline="known.json")
