"""A check's report as a short piece of Markdown.

All that comes from a log or a rule stands in a code span, where it can't become a link, an image, HTML or a mention.
"""

import re
from collections.abc import Iterator

from llmhist import Finding, Report
from llmhist.cli.printers import reports
from llmhist.text.plural import plural

# GitHub drops a step's summary that is past 1 MiB.
_MOST_EACH = 10
_MOST_CHARACTERS = 400


def markdown_summary(report: Report) -> str:
    verdict, _, counts = reports.verdict(report).partition(": ")
    lines = [f"### llmhist {verdict}", "", counts, ""]
    for rule in report.rules:
        findings = [finding for finding in report.findings if finding.rule == rule]
        # With something unread, a rule that found nothing is not known to hold.
        outcome = ("**WARN**" if rule.warn else "**FAIL**") if findings else "none found" if report.errors else "pass"
        lines.append(f"- {outcome} {_code(str(rule))}" + (f": {_code(rule.why)}" if findings and rule.why else ""))
        lines += _first([_finding(each) for each in findings[:_MOST_EACH]], len(findings), "finding")
    if report.errors:
        lines.append("- **ERROR**")
        shown = [_code(reports.describe_error(error)) for error in report.errors[:_MOST_EACH]]
        lines += _first(shown, len(report.errors), "error")
    lines += (f"- Note: {_code(note)}" for note in reports.notes(report))
    # The file may hold another step's text, with no line break at its end.
    return "\n" + "\n".join(lines) + "\n\n"


def _first(shown: list[str], count: int, noun: str) -> Iterator[str]:
    yield from (f"  - {line}" for line in shown)
    if count > len(shown):
        yield f"  - and {plural(count - len(shown), f'more {noun}')}"


def _finding(finding: Finding) -> str:
    parts = (*reports.location(finding), ": ".join(filter(None, (finding.detail, finding.snippet))))
    return " ".join(map(_code, parts))


def _code(text: str) -> str:
    text = reports.inert(text)
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
