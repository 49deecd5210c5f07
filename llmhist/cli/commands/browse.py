from typing import Annotated

from typer import Argument

from llmhist.cli import options, output, status

EXAMPLES = {
    "llmhist browse": "Start from the newest messages, and type to search.",
    "llmhist browse -i docker --since 30d": "Start from a pattern, in the last month.",
    'llmhist show "$(llmhist browse)"': "Choose a message, then read it whole.",
}
STATUSES = {
    0: "a message was chosen",
    1: "none was chosen",
    2: "an error, no terminal, or a line that can't be read",
    130: "Ctrl-C",
}


def command(
    *,
    pattern: Annotated[str, Argument(metavar="[PATTERN]", help="What to search for first.", show_default=False)] = "",
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Files or folders, in place of the history.")
    ] = None,
    sessions: options.Sessions = None,
    prompt: options.Prompt = False,
    response: options.Response = False,
    ignore_case: options.IgnoreCase = False,
    literal: options.Literal_ = False,
    regex: options.Regex = False,
    extended: options.Extended = False,
    filters: options.Filters,
) -> int:
    """Search as you type, with a preview, and print the chosen message's ref.

    Patterns are those of `find`, and the newest messages come first. Enter chooses, Esc leaves, Tab steps into the
    session around a message, and F1 lists the other keys.
    """
    from llmhist.cli.browser.scope import Request, Scope
    from llmhist.cli.browser.terminal import require_terminal, whole_terminal
    from llmhist.pattern.matcher import choose_mode

    terminal = require_terminal()
    mode = choose_mode(literal=literal, regex=regex, extended=extended)
    scope = Scope(sessions or (), paths or (), **filters._asdict())
    if not sessions and not paths and output.note_if_empty(scope.history):
        return status.NOTHING
    import asyncio

    from llmhist.cli.browser.app import Browser

    browser = Browser(scope, Request(pattern, mode, ignore_case, options.side(prompt, response)))
    with whole_terminal(terminal):
        ref = asyncio.run(browser.run_until_signalled())
    for fault in scope.faults:
        status.report(fault)
    if ref is None:
        return browser.return_code or status.NOTHING
    output.write_text(f"{ref}\n")
    return status.OK
