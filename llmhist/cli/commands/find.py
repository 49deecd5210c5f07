from typing import Annotated, Literal

from typer import Argument, Option

from llmhist import Hit, InputError, Search
from llmhist.cli import options, output, status
from llmhist.cli.options import OUTPUT, PATTERNS, SCOPE
from llmhist.cli.printers import choice
from llmhist.cli.printers.plain import Printer
from llmhist.text.plural import plural

EXAMPLES = {
    "llmhist find -i kubernetes": "Search every session, ignoring case.",
    r"llmhist find --response '\d+ ms' --since 7d": "A regex, in the last week's responses.",
    "llmhist find -F 'a[0]' chats/": "Plain text, in a folder of logs or exports.",
    "llmhist find -e docker -e volume --all": "Messages that hold both words.",
    "llmhist find --refs TODO | xargs -r llmhist show": "Read every hit whole.",
}
STATUSES = {0: "something was found", 1: "nothing was found", 2: "an error, or a line that can't be read"}


def command(
    *,
    pattern: Annotated[
        str | None, Argument(metavar="PATTERN", help="What to search for. With -e, this is a path.")
    ] = None,
    paths: options.Paths = None,
    sessions: options.Sessions = None,
    where: options.Places,
    start_id: Annotated[
        int | None,
        Option(
            "--start-id",
            min=0,
            metavar="ID",
            help="Start at this id, in one session: the one given, else the current one.",
            rich_help_panel=SCOPE,
        ),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        Option(
            "-e",
            "--pattern",
            metavar="PATTERN",
            help="A pattern. Repeat it to find any of several.",
            rich_help_panel=PATTERNS,
        ),
    ] = None,
    match_all: Annotated[
        bool, Option("--all", help="Find messages that every pattern matches.", rich_help_panel=PATTERNS)
    ] = False,
    invert: Annotated[
        bool, Option("-v", "--invert-match", help="Find the messages that don't match.", rich_help_panel=PATTERNS)
    ] = False,
    flags: options.PatternFlags,
    filters: options.Filters,
    max_count: Annotated[
        int | None,
        Option("-m", "--max-count", min=0, metavar="N", help="Stop after N messages in all.", rich_help_panel=OUTPUT),
    ] = None,
    sort: Annotated[
        Literal["session", "time"],
        Option("--sort", help="By session name and id, or oldest first.", rich_help_panel=OUTPUT),
    ] = "session",
    reverse: options.Reverse = False,
    count: Annotated[
        bool, Option("-c", "--count", help="Print only the number of messages.", rich_help_panel=OUTPUT)
    ] = False,
    quiet: Annotated[
        bool, Option("-q", "--quiet", help="Print nothing, and stop at the first hit.", rich_help_panel=OUTPUT)
    ] = False,
    names: Annotated[
        bool,
        Option(
            "-l", "--sessions-with-matches", help="Print only the names of sessions with a hit.", rich_help_panel=OUTPUT
        ),
    ] = False,
    only_matching: Annotated[
        bool, Option("-o", "--only-matching", help="Print only the text of each match.", rich_help_panel=OUTPUT)
    ] = False,
    json: options.Json = False,
    refs: options.Refs = False,
    template: options.Format = None,
    color: options.Color = "auto",
) -> int:
    r"""Search the prompts and responses of every session, or of files.

    PATTERN is plain text unless it holds one of . * + [ ] \ or starts with ^ or ends with $; then it is a regex, with
    \d, \w and \s for digits, word characters and white space. Use -E for a|b, groups and counts. A match may
    span lines.
    """
    if patterns and pattern is not None:
        paths = [pattern, *(paths or ())]
    elif not patterns and pattern is None:
        raise InputError("give a pattern: llmhist find PATTERN")
    patterns = patterns or [pattern or ""]
    if invert and only_matching:
        raise InputError("-v and -o can't be used together: a message that doesn't match has no match to print")
    printer = choice.for_scripts(json and not count, refs, template, {"-c": count, "-l": names, "-o": only_matching})
    history = status.open_history()
    search = history.find(
        patterns,
        sessions=sessions or None,
        paths=paths or None,
        **where.keywords(),
        **flags._asdict(),
        match_all=match_all,
        invert=invert,
        start_id=start_id,
        reverse=reverse,
        sort=sort,
        max_count=1 if quiet and max_count != 0 else max_count,
        **filters._asdict(),
    )
    if quiet or count:
        found = search.count()
        output.write("" if quiet else f"{found}\n")
        _print_notes(search)
        return status.OK if found else status.NOTHING
    printer = _SessionNames() if names else _MatchedText() if only_matching else printer
    with choice.printing(printer, history, color) as printer:
        found, session_count = _print_hits(search, printer)
        if not found and not sessions and not paths:
            output.note_if_empty(history)
        printer.summary(_summary(found, session_count, search.read_as, limited=found == max_count))
        if not found and not invert and choice.is_for_people(color) and not history.is_empty:
            printer.summary(_advice(patterns, ignore_case=flags.ignore_case))
    return status.OK if found else status.NOTHING


def _print_hits(search: Search, printer: Printer) -> tuple[int, int]:
    found, sessions = 0, set()
    try:
        for hit in search:
            found += 1
            sessions.add(hit.session)
            printer.hit(hit)
    except output.ClosedPipe:
        _print_notes(search)
        raise
    _print_notes(search)
    return found, len(sessions)


def _print_notes(search: Search) -> None:
    for note in search.notes:
        output.note(note)


def _summary(found: int, session_count: int, read_as: str, *, limited: bool) -> str:
    counts = f"{plural(found, 'message')} in {plural(session_count, 'session')}" if found else "No messages"
    return f"{counts}{', stopped by -m' if limited else ''} · pattern read as {read_as}"


def _advice(patterns: list[str], *, ignore_case: bool) -> str:
    ways = [] if ignore_case else ["-i ignores case"]
    ways += ["-e A -e B --all finds words in any order"] if any(" " in each for each in patterns) else []
    return " · ".join([*ways, "`llmhist sessions PATTERN` searches titles"])


class _SessionNames(Printer):
    def __init__(self) -> None:
        self._printed: set[str] = set()

    def hit(self, hit: Hit) -> None:
        if hit.session not in self._printed:
            self._printed.add(hit.session)
            output.write_text(f"{hit.session}\n")


class _MatchedText(Printer):
    def hit(self, hit: Hit) -> None:
        texts = (getattr(hit.message, field)[start:end] for field, start, end in hit.matches)
        output.write_text("".join(f"{text}\n" for text in texts if text))
