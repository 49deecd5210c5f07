"""A check's report as text, JSON, JUnit XML and GitHub Actions annotations."""

from collections.abc import Iterator
from typing import Any

from llmhist import Finding, LlmhistError, ReadError, Report
from llmhist.cli.printers.plain import one_line
from llmhist.pattern.secrets import mask_secrets
from llmhist.text.plural import plural

_MOST_NAMED = 5


def describe(finding: Finding) -> str:
    """One line. CI runners act on `::` at the start of a line and on `##[` anywhere in it, so it holds neither."""
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    subject = " ".join(str(part) for part in (finding.ref, finding.side) if part and str(part) != place)
    text = ": ".join(filter(None, (f"FAIL {finding.rule}", place, subject, finding.detail, finding.snippet)))
    return _inert(text)


def describe_error(error: LlmhistError) -> str:
    return _inert(mask_secrets(str(error)))


def verdict(report: Report) -> str:
    counts = [
        plural(report.message_count, "message"),
        plural(len(report.rules), "rule"),
        plural(len(report.findings), "finding"),
    ]
    counts += [plural(len(report.errors), "error")] if report.errors else []
    return f"check {'passed' if report.passed else 'failed'}: {', '.join(counts)}"


def describe_unread(report: Report) -> str:
    named = ", ".join(report.unread[:_MOST_NAMED]) + ", …" * (len(report.unread) > _MOST_NAMED)
    return _inert(mask_secrets(f"{plural(len(report.unread), 'file')} of other kinds, read only if named: {named}"))


def as_json(finding: Finding) -> dict[str, Any]:
    ref = finding.ref
    return {
        "rule": finding.rule.name,
        "pattern": finding.rule.pattern,
        "ref": ref and str(ref),
        "session": ref and ref.session,
        "id": ref and ref.id,
        "side": finding.side,
        "file": finding.file,
        "line": finding.line,
        "detail": finding.detail,
        "snippet": finding.snippet,
    }


def annotations(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield _annotation(describe(finding), finding.file, finding.line)
    for error in report.errors:
        place = (mask_secrets(error.path), error.line) if isinstance(error, ReadError) else (None, None)
        yield _annotation(describe_error(error), *place)


def junit(report: Report) -> bytes:
    """A test case for each rule, and one for reading the input."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    cases = [(str(rule), "failure", [describe(f) for f in report.findings if f.rule == rule]) for rule in report.rules]
    cases.append(("every message is read", "error", [describe_error(error) for error in report.errors]))
    counts = {
        f"{kind}s": str(sum(bool(lines) for _, tag, lines in cases if tag == kind)) for kind in ("failure", "error")
    }
    root = Element("testsuites", counts, tests=str(len(cases)))
    suite = SubElement(root, "testsuite", counts, name="llmhist check", tests=str(len(cases)))
    for name, tag, lines in cases:
        case = SubElement(suite, "testcase", classname="llmhist.check", name=_inert(name))
        if lines:
            SubElement(case, tag, message=lines[0]).text = "\n".join(lines)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _annotation(text: str, file: str | None, line: int | None) -> str:
    def escape(value: object, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in "%" + also else char for char in _inert(str(value)))

    properties = {"file": file if file != "-" else None, "line": line, "title": "llmhist check"}
    listed = ",".join(f"{name}={escape(value, ':,')}" for name, value in properties.items() if value)
    return f"::error {listed}::{escape(text)}"


def _inert(text: str) -> str:
    """Also fit for XML, which has no place for controls, U+FFFE or U+FFFF."""
    text = one_line(text).replace("##[", "## [").replace("##vso[", "## vso[").replace("##teamcity[", "## teamcity[")
    return text.translate({0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD, 0x2028: 0x20, 0x2029: 0x20})
