"""The keys, declared once for the bindings and the help."""

from rich.table import Table
from rich.text import Text

from llmhist.cli.browser.scope import Request

# As shown, what it does, and the action of each key. The search box keeps the usual keys for editing.
KEYS = [
    ("Enter", "Leave, and print the ref", {"enter": "choose"}),
    ("Esc", "Go back, or leave", {"escape": "leave"}),
    ("Ctrl-C", "Leave at once", {"ctrl+c": "interrupt"}),
    ("↑ ↓", "Select a message", {"up,ctrl+p": "move(-1)", "down,ctrl+n": "move(1)"}),
    ("PgUp PgDn", "Move by a screen", {"pageup": "page(-1)", "pagedown": "page(1)"}),
    ("Ctrl-Home Ctrl-End", "Go to the first or last row", {"ctrl+home": "jump(-1)", "ctrl+end": "jump(1)"}),
    ("Ctrl-B Ctrl-F", "Scroll the preview", {"ctrl+b,shift+up": "scroll(-1)", "ctrl+f,shift+down": "scroll(1)"}),
    ("Ctrl-G", "Scroll to the next match", {"ctrl+g": "next_match"}),
    ("Tab", "Step into the session, or out", {"tab": "session"}),
    ("Ctrl-L", "Read the pattern as plain text", {"ctrl+l": "mode('literal')"}),
    ("Ctrl-R", "Read it as a full RE2 regex", {"ctrl+r": "mode('extended')"}),
    ("Ctrl-T", "Ignore case", {"ctrl+t": "case"}),
    ("Ctrl-S", "Search both, prompt or response", {"ctrl+s": "side"}),
    ("Ctrl-Y", "Copy the response", {"ctrl+y": "copy('response')"}),
    ("Ctrl-O", "Copy the response's code", {"ctrl+o": "copy('code')"}),
    ("F1", "Show or hide these keys", {"f1": "keys"}),
]


def key_table() -> Table:
    table = Table.grid(padding=(0, 2))
    for shown, purpose, _ in KEYS:
        table.add_row(Text(shown, "bold"), purpose)
    return table


def switches(request: Request) -> Text:
    """A switch that is on differs in more than colour."""
    states = {
        "^L": ("literal", request.mode == "literal"),
        "^R": ("extended", request.mode == "extended"),
        "^T": ("ignore case", request.ignore_case),
        "^S": (request.side, request.side != "both"),
    }
    return Text(" ").join(
        Text.assemble((key, "bold"), (f" {name} ", "reverse" if on else "dim")) for key, (name, on) in states.items()
    )


def hints(*, in_session: bool) -> Text:
    steps = {"Esc": "back"} if in_session else {"Esc": "leave", "Tab": "session"}
    keys = {"Enter": "choose", **steps, "F1": "keys", "^Y": "copy", "^O": "code"}
    return Text("  ").join(Text.assemble((key, "bold"), (f" {name}", "dim")) for key, name in keys.items())
