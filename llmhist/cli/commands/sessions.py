from typing import Annotated

from typer import Argument

from llmhist.cli import options, output, status
from llmhist.cli.printers import choice
from llmhist.cli.printers.plain import write_columns, write_json
from llmhist.pattern.syntax import doubt
from llmhist.text.times import format_timestamp

EXAMPLES = {
    "llmhist sessions": "Every session, newest first.",
    "llmhist sessions -i postgres": "Those with the word in their name or title.",
}
STATUSES = {0: "done", 1: "the pattern matches no session", 2: "an error, or a line that can't be read"}


def command(
    *,
    pattern: Annotated[
        str | None, Argument(metavar="[PATTERN]", help="Only sessions whose name or title it matches.")
    ] = None,
    flags: options.PatternFlags,
    json: options.Json = False,
    color: options.Color = "auto",
    no_pager: options.NoPager = False,
) -> int:
    """List sessions with their title, count and last activity, newest first."""
    history = status.open_history()
    summaries = history.sessions(pattern, **flags._asdict())
    if not summaries:
        output.note_if_empty(history)
        if pattern and not (flags.literal or flags.extended) and (reason := doubt(pattern)):
            output.note(f"{reason}; use --extended for full regex syntax")
        return status.OK if pattern is None else status.NOTHING
    if choice.is_for_people(color) and not json:
        from llmhist.cli.printers.overview import print_sessions
        from llmhist.cli.printers.terminal import open_console

        with open_console(color, paged=not no_pager) as console:
            print_sessions(console, summaries)
        return status.OK
    for each in summaries:
        time = format_timestamp(each.last_activity)
        if json:
            write_json(
                {"session": each.name, "title": each.title, "messages": each.message_count, "last_activity": time}
            )
        else:
            write_columns(each.name, str(each.message_count), time or "", each.title or "")
    return status.OK
