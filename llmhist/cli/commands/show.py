from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

from llmhist import History, Message, NoMessageError, ReadError
from llmhist.cli import options, output, refs, status
from llmhist.cli.options import OUTPUT, SCOPE
from llmhist.cli.printers import choice
from llmhist.cli.printers.plain import Printer
from llmhist.message import Side, fields_of
from llmhist.reading.messages import at_most

EXAMPLES = {
    "llmhist show": "The newest message of the current session.",
    "llmhist show work:7 -C 2": "A message, with two on either side.",
    "llmhist show work:5-9 --response": "Only the responses of a range.",
    "llmhist show 7 --response --code > fix.sh": "Save the code in a response.",
}
STATUSES = {
    0: "everything asked for was printed",
    1: "no such message, or no code",
    2: "an error, or a line that can't be read",
}


def command(
    wanted: Annotated[
        list[str] | None, Argument(metavar="[REF]...", help="ID, SESSION:ID, or a range such as work:5-9.")
    ] = None,
    session: options.Session = None,
    prompt: options.Prompt = False,
    response: options.Response = False,
    around: Annotated[
        int,
        Option(
            "-C", "--context", min=0, metavar="N", help="Add N messages before and after each.", rich_help_panel=SCOPE
        ),
    ] = 0,
    code: Annotated[bool, Option("--code", help="Print only the fenced code.", rich_help_panel=OUTPUT)] = False,
    json: options.Json = False,
    only_refs: options.Refs = False,
    template: options.Format = None,
    color: options.Color = "auto",
    no_pager: options.NoPager = False,
) -> int:
    """Print whole messages; without a ref, the newest."""
    printer = choice.for_scripts(json, only_refs, template, {"--code": code})
    history = status.open_history()
    ranges = [refs.parse(history, ref, session) for ref in wanted] if wanted else [_newest(history, session)]
    code_printer = _Code() if code else None
    result = status.OK
    with choice.printing(code_printer or printer, history, color, paged=not no_pager) as printer:
        printed = set()
        for each in ranges:
            try:
                for message in _with_neighbours(each, around):
                    if not around or message.ref not in printed:
                        printer.whole(message, options.side(prompt, response))
                    if around:
                        printed.add(message.ref)
            except NoMessageError as error:
                output.note(str(error))
                result = status.NOTHING
            except ReadError as error:
                status.report(error)
    if code_printer and not code_printer.found and result == status.OK:
        output.note("there is no fenced code to print")
        return status.NOTHING
    return result


def _newest(history: History, session: str | None) -> refs.Range:
    current = history.lookup(session)
    for message in current.messages(last=1):
        return refs.Range(current, message.id, message.id)
    output.note_if_empty(history)
    raise NoMessageError(f"no messages in {current.name}")


def _with_neighbours(wanted: refs.Range, around: int) -> Iterator[Message]:
    messages = wanted.messages()
    first = next(messages)
    if around:
        yield from wanted.session.messages(end_id=wanted.first - 1, last=around)
    yield first
    yield from messages
    if around:
        yield from at_most(wanted.session.messages(start_id=wanted.last + 1), around)


class _Code(Printer):
    found = False

    def whole(self, message: Message, side: Side) -> None:
        from llmhist.text.fences import code_blocks

        for field in fields_of(side):
            for block in code_blocks(getattr(message, field)):
                output.write_text(("\n" if self.found else "") + block)
                self.found = True
