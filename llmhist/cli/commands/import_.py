import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from llmhist import ImportSummary
from llmhist.cli import options, output, status
from llmhist.cli.printers.plain import write_json
from llmhist.importers.registry import NAMES
from llmhist.text.plural import plural

EXAMPLES = {
    "llmhist import": "This machine's Claude Code, Codex, Gemini CLI and llm histories.",
    "llmhist import chatgpt-export.zip": "An export, just as it was downloaded.",
    "llm logs -n 0 --json | llmhist import - -s llm": "From stdin, into one session.",
}
STATUSES = {
    0: "everything readable was imported",
    2: "something could not be read; it is named, and the rest was imported",
}


def command(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files, folders, zip archives or - (stdin). Default: the local histories."),
    ] = None,
    format: Annotated[
        str | None,
        Option("--from", metavar="FORMAT", help=f"Don't recognise the format; it is one of {', '.join(NAMES)}."),
    ] = None,
    session: Annotated[
        str | None,
        Option(
            "-s",
            "--session",
            metavar="SESSION",
            help="Put everything in this session, sorted by time.",
            rich_help_panel=options.SCOPE,
        ),
    ] = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> int:
    """Import chats from other tools, each conversation as a session.

    Sources are only read. Importing again adds only what is new.
    """
    with _progress_bar() as on_progress:
        summary = status.open_history().import_chats(
            *paths or (), format=format, session=session, dry_run=dry_run, on_progress=on_progress
        )
    if json:
        write_json(asdict(summary) | {"dry_run": dry_run})
    else:
        output.write_text(_describe(summary, dry_run))
    return status.OK


def _describe(summary: ImportSummary, dry_run: bool) -> str:
    where = summary.sessions[0] if len(summary.sessions) == 1 else plural(len(summary.sessions), "session")
    added = f"{'Would add' if dry_run else 'Added'} {plural(summary.added, 'message')}"
    added += f" to {where}" if summary.added else ""
    counts = f"{summary.updated:,} updated, {summary.unchanged:,} unchanged, {sum(summary.skipped.values()):,} skipped"
    return f"{added}; {counts}\n" + "".join(
        f"  skipped {count:,}: {reason}\n" for reason, count in summary.skipped.items()
    )


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = ("Importing", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=None)
        # A pipe's size is unknown until its end, and the bar then pulses.
        yield lambda done, total: progress.update(task, completed=done, total=total if total > done else None)
