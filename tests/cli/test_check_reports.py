"""What `check` prints and writes for rules files, warnings and baselines."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.checks.logs import claude_run, rule, said, write
from tests.pattern.keys import KEY
from tests.program import run

RULES = ["run.jsonl", "--rules", "rules.toml"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("run.jsonl", *claude_run(("Bash", {"command": f"rm -rf {KEY}"}, "gone")))
    toml = rule(name="no-rm", forbid="rm -rf", kind="shell", why="Ask first.") + rule(max_tokens=10, warn=True)
    Path("rules.toml").write_text(toml + rule(complete=True))


def test_a_finding_shows_its_rule_line_call_and_reason():
    result = run("check", *RULES)
    assert (result.status, result.err) == (1, "llmhist: check failed: 1 message, 3 rules, 1 finding, 1 warning\n")
    assert result.lines == [
        "FAIL no-rm: run.jsonl:3: run.jsonl:1 call 0 (Bash) input: forbidden text: rm -rf [REDACTED] [why: Ask first.]",
        "WARN rule 2 (max-tokens 10): run.jsonl:2: run.jsonl:1: 1,000 tokens in the session, over the cap of 10",
    ]


def test_a_json_report_is_a_baseline():
    result = run("check", *RULES, "--json")
    failure, warning = result.json
    assert {
        "rule": "forbid",
        "name": "no-rm",
        "why": "Ask first.",
        "call": 0,
        "tool": "Bash",
    }.items() <= failure.items()
    assert (warning["rule"], warning["warn"], "warn" in failure) == ("max-tokens", True, False)
    Path("known.jsonl").write_text(result.out)
    assert vars(run("check", *RULES, "--baseline", "known.jsonl")) == {
        "status": 0,
        "out": "",
        "err": "llmhist: check passed: 1 message, 3 rules, 0 findings, 2 in the baseline\n",
    }


def test_a_warning_fails_no_report():
    result = run("check", *RULES, "--allow", "rm", "--github", "--junit", "report.xml")
    assert (result.status, [row.split()[0] for row in result.lines]) == (0, ["::warning"])
    suite = ElementTree.parse("report.xml").find("testsuite")
    assert (suite.get("failures"), "1,000 tokens" in suite.find("testcase/system-out").text) == ("0", True)


def test_the_flags_for_calls_reach_the_rules():
    unchecked = run("check", "run.jsonl", "--forbid", "rm -rf", "--from", "claude-stream-json")
    assert (unchecked.status, "add -t" in unchecked.err) == (0, True)
    flags = ["--forbid", "rm -rf", "-t", "--max-calls", "0", "--max-denied", "0", "--valid-json", "--kind", "shell"]
    assert [row["rule"] for row in run("check", "run.jsonl", *flags, "--json").json] == [
        "forbid",
        "valid-json",
        "max-calls",
    ]


def test_the_summary_is_appended_also_when_the_check_cannot_start():
    Path("summary").write_text("Earlier step")
    assert run("check", *RULES, "--summary", "summary").status == 1
    Path("rules.toml").write_text(rule(forbidden="x"))
    assert run("check", *RULES, "--summary", "summary").status == 2
    assert Path("summary").read_text().split("\n") == [
        "Earlier step",
        *("### llmhist check failed", "", "1 message, 3 rules, 1 finding, 1 warning", ""),
        "- **FAIL** `no-rm`: `Ask first.`",
        "  - `run.jsonl:3` `run.jsonl:1 call 0 (Bash) input` `forbidden text: rm -rf [REDACTED]`",
        "- **WARN** `rule 2 (max-tokens 10)`",
        "  - `run.jsonl:2` `run.jsonl:1` `1,000 tokens in the session, over the cap of 10`",
        *("- pass `rule 3 (complete)`", "", ""),
        *("### llmhist check failed", "", "0 messages, 0 rules, 0 findings, 1 error", ""),
        "- **ERROR**",
        "  - `` rules.toml: rule 1: unknown key `forbidden`; did you mean `forbid`? ``",
        *("", ""),
    ]


def test_a_logs_text_stays_text_in_the_summary_which_stays_short():
    write("run.jsonl", *[said("x ` `` <img src=a> ![a](b)\n\n# [c](d) `", session="<b>`")] * 500)
    run("check", "run.jsonl", "--forbid", "x", "--summary", "summary.md")
    html = MarkdownIt().render(Path("summary.md").read_text())
    assert not any(tag in html for tag in ("<img", "<a", "<b>", "<h1"))
    assert (html.count("&lt;img src=a&gt;"), "and 490 more findings" in html) == (10, True)


@pytest.mark.parametrize("target", ["run.jsonl", "rules.toml", "-", ""])
def test_the_summary_is_never_added_to_an_input(target):
    before = [Path(name).read_bytes() for name in ("run.jsonl", "rules.toml")]
    result = run("check", *RULES, "--summary", target)
    assert (result.status, "nothing was checked" in result.err) == (2, True)
    assert [Path(name).read_bytes() for name in ("run.jsonl", "rules.toml")] == before
