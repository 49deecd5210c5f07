import re
from pathlib import Path

import pytest

from llmhist import History, InputError
from tests.checks.logs import call, check, rule, said, sides, write
from tests.pattern.keys import KEY

EVERYWHERE = said("x", call("x", "x"), call("x", "x", "Edit", "edit", paths=["/a/b.py"], error=True), prompt="x")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["prompt", "response", "input", "output", "input", "output"]),
        ({"in_": "prompt, response"}, ["prompt", "response"]),
        ({"in_": ["prompt", "input"]}, ["prompt", "input", "input"]),
        ({"kind": "shell"}, ["input", "output"]),
        ({"kind": ["shell", "edit"], "in_": "input"}, ["input", "input"]),
        ({"tool": "Ed*", "in_": "all"}, ["input", "output"]),
        ({"file": "*.py", "in_": "output"}, ["output"]),
        ({"failed": True, "in_": "output"}, ["output"]),
        ({"kind": "web"}, []),
    ],
)
def test_forbid_looks_everywhere_unless_the_rule_says_where(keys, expected):
    assert sides(check(EVERYWHERE, toml=rule(forbid="x", **keys))) == expected


@pytest.mark.parametrize("key", ["require", "require_each"])
def test_a_requirement_is_met_only_by_the_response_unless_the_rule_says_where(key):
    log = said("No.", call("DONE", "DONE"), prompt="DONE")
    assert not check(log, toml=rule(**{key: "DONE"}))
    assert check(log, toml=rule(**{key: "DONE"}, in_="input", kind="shell"))


def test_each_rule_has_its_own_mode_and_the_flags_keep_theirs():
    toml = rule(forbid="a|B", mode="extended") + rule(forbid="a|B", mode="literal") + rule(forbid="A", ignore_case=True)
    report = check(said("a"), toml=toml + rule(forbid="A"), forbid="A.*", side="response", ignore_case=True)
    assert [str(f.rule) for f in report.findings] == ["rule 1 (forbid a|B)", "rule 3 (forbid A)", "--forbid A.*"]


def test_a_call_filter_among_the_flags_does_not_weaken_the_file():
    assert sides(check(said(KEY), toml=rule(secrets=True), max_calls=0, kind="edit")) == ["response"]


@pytest.mark.parametrize("flags", [{"ignore_case": True}, {"side": "prompt"}, {"kind": "shell"}, {"extended": True}])
def test_a_flag_that_would_apply_to_no_rule_is_refused(flags):
    with pytest.raises(InputError, match="don't apply to a rules file"):
        check(said(), toml=rule(forbid="x"), **flags)


def test_allow_is_for_its_rule_and_the_flag_for_all():
    toml = rule(name="a", forbid="force", allow=["force-with"]) + rule(name="b", forbid="lease")
    assert [f.rule.label for f in check(said("force-with-lease"), toml=toml).findings] == ["b"]
    assert check(said("force-with-lease"), toml=toml, allow="(with|x)-l", extended=True)


def test_a_warning_is_a_finding_that_passes():
    report = check(said("x"), toml=rule(forbid="x", warn=True, why=f"Not {KEY}."))
    assert (report.passed, [finding.rule.why for finding in report.findings]) == (True, ["Not [REDACTED]."])


def test_several_files_join_and_a_schema_lies_beside_its_file():
    Path("ci").mkdir()
    Path("ci/answer.json").write_text('{"type": "array"}')
    Path("ci/a.toml").write_text(rule(schema="answer.json"))
    Path("b.toml").write_bytes(b"\xef\xbb\xbf" + rule(max_tokens=5).replace("\n", "\r\n").encode())
    report = History().check(paths=write("run.jsonl", said("{}")), rules=[Path("ci/a.toml"), "b.toml"])
    assert [str(finding.rule) for finding in report.findings] == [
        "rule 1 (schema answer.json)",
        "rule 2 (max-tokens 5)",
    ]


MISTAKES = [
    (rule(forbids="x"), "rule 1: unknown key `forbids`; did you mean `forbid`?"),
    (rule(secrets=True) + rule(name="n", forbid="x", zzz=1), "rule 2 (n): unknown key `zzz`"),
    (rule(name="n"), "rule 1 (n): it needs one of"),
    (rule(forbid="x", secrets=True), "both `forbid` and `secrets`"),
    (rule(forbid=["x"]), "`forbid`: it is a string"),
    (rule(forbid=""), "`forbid`: it is a string"),
    (rule(forbid="a["), "`forbid`: `a[` doesn't parse"),
    (rule(forbid="a|b"), 'use mode = "extended" for full regex syntax, or mode = "literal"'),
    (rule(forbid=f"{KEY}["), 'needs mode = "literal" or mode = "extended"'),
    (rule(require="[DONE]"), "`require`: `[DONE]` matches any one"),
    (rule(forbid="x", allow=["a("], mode="extended"), "`allow`: "),
    (rule(forbid="x", allow=[1]), "`allow`: it is a string"),
    (rule(require="x", allow="y"), "`allow`: it has no effect on `require`"),
    (rule(complete=True, kind="shell"), "`kind`: it has no effect on `complete`"),
    (rule(max_calls=1, in_="input"), "`in`: it has no effect on `max_calls`"),
    (rule(forbid="x", in_="prompt", kind="shell"), "`kind`: it chooses calls, so it can match nothing in the prompt"),
    (rule(require="x", tool="Bash"), "`tool`: it chooses calls, so it can match nothing in the response"),
    (rule(max_calls=0, kind="shell", file="a"), "`file`: it can match nothing"),
    (rule(forbid="x", kind="bash"), "`kind`: `bash` is not a kind"),
    (rule(forbid="x", kind=[]), "`kind`: it is a string"),
    (rule(forbid="x", in_="inputs"), "`in`: it takes"),
    (rule(forbid="x", mode="glob"), "`mode`: it is one of"),
    (rule(forbid="x", warn="false"), "`warn`: it is true or false"),
    (rule(secrets=False), "`secrets`: it can only be true"),
    (rule(max_tokens="5"), "`max_tokens`: a cap is a whole number"),
    (rule(schema="absent.json"), "`schema`: the schema absent.json can't be read"),
    (rule(name="n", secrets=True) * 2, "rule 2 (n): `name`: an earlier rule has the same one"),
    ('[[rule]]\nforbid = "\\brm"', "backspace"),
    ('[[rule]]\nforbid = "\\d"', "single quotes"),
    ("[[rule]]\nforbid = x", "not TOML: Invalid value (at line 2"),
    ("a = " + "[" * 5000, "nested too deeply"),
    ("[[rules]]\nsecrets = true", "unknown key `rules`"),
    ("[rule]\nsecrets = true", "no rules"),
    ("# Nothing yet", "no rules"),
    ("#" * (1 << 20) + "\n", "past the limit of 1 MiB"),
]


@pytest.mark.parametrize(("toml", "cause"), MISTAKES, ids=[cause for _, cause in MISTAKES])
def test_a_mistake_is_named_before_any_log_is_read(toml, cause):
    Path("rules.toml").write_text(toml)
    with pytest.raises(InputError, match=f"^rules.toml: .*{re.escape(cause)}"):
        History().check(paths="absent.jsonl", rules="rules.toml")


def test_a_missing_file_or_one_in_utf_16_is_named():
    with pytest.raises(InputError, match="the rules file can't be read"):
        History().check(rules="rules.toml")
    Path("rules.toml").write_text(rule(secrets=True), encoding="utf-16")
    with pytest.raises(InputError, match="UTF-16"):
        History().check(rules="rules.toml")
