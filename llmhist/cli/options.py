"""The options that commands share, each declared once for help, man pages and completions."""

from typing import Annotated, Literal

from typer import Argument, Option

from llmhist.message import Side

SCOPE, PATTERNS, FILTERS, OUTPUT, SAFETY = "Scope", "Patterns", "Filters", "Output", "Safety"

Session = Annotated[
    str | None,
    Option(
        "-s",
        "--session",
        metavar="SESSION",
        help="The session's name or path. Default: $LLMHIST_SESSION, else `default`.",
        rich_help_panel=SCOPE,
    ),
]
Sessions = Annotated[
    list[str] | None,
    Option(
        "-s",
        "--session",
        metavar="SESSION",
        help="Only this session: a name, a glob or a path. Repeatable. Default: every session.",
        rich_help_panel=SCOPE,
    ),
]
Paths = Annotated[
    list[str] | None, Argument(metavar="[PATH]...", help="Files, folders or - (stdin), in place of the history.")
]
Prompt = Annotated[bool, Option("--prompt", help="Only the prompt.", rich_help_panel=SCOPE)]
Response = Annotated[bool, Option("--response", help="Only the response.", rich_help_panel=SCOPE)]

Literal_ = Annotated[bool, Option("-F", "--literal", help="Read patterns as plain text.", rich_help_panel=PATTERNS)]
Regex = Annotated[
    bool, Option("--regex", help="Read patterns as regexes in llmhist's dialect.", rich_help_panel=PATTERNS)
]
Extended = Annotated[
    bool,
    Option(
        "-E",
        "--extended",
        help="Read patterns as full RE2 regexes, with groups, | and counts.",
        rich_help_panel=PATTERNS,
    ),
]
IgnoreCase = Annotated[bool, Option("-i", "--ignore-case", help="Ignore case.", rich_help_panel=PATTERNS)]

Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="Only this model: PROVIDER:NAME, either part, or a glob such as 'gpt-4*'.",
        rich_help_panel=FILTERS,
    ),
]
Since = Annotated[
    str | None,
    Option(
        "--since",
        metavar="TIME",
        help="From this local date or time on; also 3d, 12h, today, yesterday.",
        rich_help_panel=FILTERS,
    ),
]
Until = Annotated[
    str | None,
    Option("--until", metavar="TIME", help="Up to this time, or to the end of this day.", rich_help_panel=FILTERS),
]

Json = Annotated[bool, Option("--json", help="Print one JSON object a line.", rich_help_panel=OUTPUT)]
Refs = Annotated[bool, Option("--refs", help="Print only refs, a line each.", rich_help_panel=OUTPUT)]
Format = Annotated[
    str | None,
    Option(
        "--format", metavar="TEMPLATE", help="Print named fields, as in '{ref} {time} {model}'.", rich_help_panel=OUTPUT
    ),
]
ColorChoice = Literal["auto", "always", "never"]
Color = Annotated[
    ColorChoice,
    Option(
        "--color", help="When to use colour; `always` also gives a pipe the terminal's layout.", rich_help_panel=OUTPUT
    ),
]
NoPager = Annotated[bool, Option("--no-pager", help="Don't send long output through $PAGER.", rich_help_panel=OUTPUT)]
Reverse = Annotated[
    bool, Option("--reverse", help="Reverse the order, so that the newest comes first.", rich_help_panel=OUTPUT)
]

HistorySize = Annotated[
    int | None,
    Option(
        "--history-size",
        min=1,
        metavar="N",
        help="Afterwards, drop all but the session's newest N messages for good.",
        rich_help_panel=SCOPE,
    ),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show what would change, and change nothing.", rich_help_panel=SAFETY)
]
Yes = Annotated[
    bool, Option("-y", "--yes", help="Don't ask. Needed where there is no terminal.", rich_help_panel=SAFETY)
]


def side(prompt: bool, response: bool) -> Side:
    return "both" if prompt == response else "prompt" if prompt else "response"
