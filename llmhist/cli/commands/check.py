from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from llmhist import History, InputError, LlmhistError, Report, WriteError, config
from llmhist.cli import options, output, status
from llmhist.cli.options import OUTPUT
from llmhist.cli.printers import reports
from llmhist.cli.printers.plain import write_json

_RULES = "Rules"
EXAMPLES = {
    "llmhist check --secrets": "Look for pasted keys in the whole history.",
    "llmhist check run.jsonl --complete --forbid Traceback --junit report.xml": "Gate a CI job on its log.",
    "llmhist check logs/ --response -E --require-each '^(yes|no)'": "Hold every response to a pattern.",
}
STATUSES = {
    0: "every line was read, and every rule holds",
    1: "a finding",
    2: "no rule, no messages, a missing, cut or damaged file, or a pattern that doesn't parse or is doubtful",
}


def command(
    *,
    paths: options.Paths = None,
    forbid: Annotated[
        list[str] | None,
        Option("--forbid", metavar="PATTERN", help="No message may match. Repeatable.", rich_help_panel=_RULES),
    ] = None,
    require: Annotated[
        list[str] | None,
        Option("--require", metavar="PATTERN", help="Some message must match. Repeatable.", rich_help_panel=_RULES),
    ] = None,
    require_each: Annotated[
        list[str] | None,
        Option(
            "--require-each", metavar="PATTERN", help="Every message must match. Repeatable.", rich_help_panel=_RULES
        ),
    ] = None,
    secrets: Annotated[
        bool, Option("--secrets", help="No well-known token or private key may occur.", rich_help_panel=_RULES)
    ] = False,
    complete: Annotated[
        bool, Option("--complete", help="No response may be truncated, interrupted or empty.", rich_help_panel=_RULES)
    ] = False,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Having no messages is not an error.", rich_help_panel=_RULES)
    ] = False,
    sessions: options.Sessions = None,
    prompt: options.Prompt = False,
    response: options.Response = False,
    flags: options.PatternFlags,
    filters: options.Filters,
    json: options.Json = False,
    junit: Annotated[
        Path | None, Option("--junit", metavar="FILE", help="Also write a JUnit XML report.", rich_help_panel=OUTPUT)
    ] = None,
    github: Annotated[
        bool | None,
        Option(
            "--github/--no-github",
            help="Print GitHub Actions annotations. Default: when running there.",
            show_default=False,
            rich_help_panel=OUTPUT,
        ),
    ] = None,
) -> int:
    """Test every message against rules: a CI gate that fails closed."""
    if junit:
        _refuse_other_file(junit)
    try:
        if json and github:
            raise InputError("--json and --github can't be used together")
        report = History().check(
            forbid=forbid or (),
            require=require or (),
            require_each=require_each or (),
            secrets=secrets,
            complete=complete,
            allow_empty=allow_empty,
            sessions=sessions or None,
            paths=paths or None,
            side=options.side(prompt, response),
            **flags._asdict(),
            **filters._asdict(),
        )
    except LlmhistError as error:
        # The reports must show the failure too, or an earlier run's would stand.
        report = Report([], errors=[error])
    # A reader that has gone must not turn a failure into success.
    with output.optional():
        _print(report, json=json, github=config.env("GITHUB_ACTIONS") == "true" if github is None else github)
    for problem in report.errors:
        output.note(reports.describe_error(problem))
    if report.unread:
        output.note(reports.describe_unread(report))
    if junit:
        _write_junit(report, junit)
    if report.rules:
        output.note(reports.verdict(report))
    return status.ERROR if report.errors else status.OK if report.passed else status.NOTHING


def _refuse_other_file(junit: Path) -> None:
    """`--junit logs/*` names a log as the report."""
    holds_data = False
    with suppress(OSError):
        if junit.suffix != ".xml" and junit.is_file():
            with junit.open("rb") as file:
                holds_data = file.read(1) not in (b"<", b"")
    if holds_data or str(junit) == "-":
        raise InputError(f"--junit needs a file name for its report, and won't write to {junit}; nothing was checked")


def _print(report: Report, *, json: bool, github: bool) -> None:
    if json:
        for finding in report.findings:
            write_json(reports.as_json(finding))
        return
    for line in reports.annotations(report) if github else map(reports.describe, report.findings):
        output.write(line + "\n")


def _write_junit(report: Report, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(reports.junit(report))
    except OSError as error:
        raise WriteError(f"can't write {path}: {error.strerror}") from None
