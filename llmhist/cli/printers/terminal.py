"""The printer for people. Stored text reaches rich only as Text, through `safe`, so it is never markup.

Only the terminal's own named colours, bold and dim are used, so that its theme keeps them readable on any background.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from llmhist import History, Hit, LlmhistError, Message
from llmhist.cli import output
from llmhist.cli.options import ColorChoice
from llmhist.cli.printers.plain import Printer, one_line
from llmhist.cli.printers.times import local_time
from llmhist.message import Side, fields_of
from llmhist.text.safe import safe
from llmhist.text.snippets import snippet
from llmhist.text.spans import Span

MATCH, REF, MARK = "bold red", "cyan", "magenta"
_TWO_COLUMNS = 100
_LEAST_PREVIEW = 12


class _Sink:
    """As much of a file as rich needs."""

    encoding = "utf-8"

    def __init__(self, write: Callable[[str], None]) -> None:
        self.write = write

    def flush(self) -> None:
        """Every write is flushed."""


def make_console(color: ColorChoice, file: IO[str] | None = None) -> Console:
    if color == "never":
        return Console(file=file, force_terminal=True, color_system=None, highlight=False)
    forced = color == "always"
    return Console(
        file=file,
        force_terminal=True,
        color_system="standard" if forced else "auto",
        no_color=False if forced else None,
        highlight=False,
    )


@contextmanager
def open_console(color: ColorChoice, *, paged: bool = False) -> Iterator[Console]:
    sink = _Sink(output.write)
    console = make_console(color, cast(IO[str], sink))
    if not paged or not output.on_terminal():
        yield console
        return
    from llmhist.cli.pager import Pager

    pager = Pager(console.height)
    sink.write = pager.write
    try:
        yield console
    finally:
        pager.close()


def fitted(text: str, width: int, spans: Iterable[Span] = (), style: str = "") -> Text:
    """One line of at most so many cells, around the first span, with the spans highlighted."""
    pieces = snippet(text, spans, max(width, 2), lambda piece: cell_len(safe(piece)))
    return Text.assemble(*((safe(piece), MATCH if is_match else style) for piece, is_match in pieces))


class TerminalPrinter(Printer):
    def __init__(self, console: Console, history: History) -> None:
        self._console = console
        self._history = history
        self._width = console.width
        self._session: str | None = None
        self._id_width = 3
        self._time_width = 0

    def row(self, message: Message) -> None:
        self._heading(message.session)
        time = local_time(message.timestamp)
        self._id_width = max(self._id_width, len(str(message.id)))
        self._time_width = max(self._time_width, cell_len(time))
        line = Text.assemble((f"{message.id:>{self._id_width}}  ", REF), (time, "dim"))
        line.pad_right(self._time_width - cell_len(time) + (2 if self._time_width else 0))
        marks = _marks(message)
        if self._width >= _TWO_COLUMNS:
            prompt = fitted(message.prompt, column := (self._width - line.cell_len) * 2 // 5, style="bold")
            line += prompt + " " * (column - prompt.cell_len + 2) + marks
        else:
            self._print(line + fitted(message.prompt, self._width - line.cell_len, style="bold"))
            line = Text(" " * (self._id_width + 2)) + marks
        self._print(line + fitted(message.response, self._width - line.cell_len))

    def hit(self, hit: Hit) -> None:
        message = hit.message
        self._heading(message.session)
        sides = [side for side in fields_of("both") if next(hit.spans(side), None)]
        line = Text.assemble("  ", (one_line(str(message.ref)), REF), "  ")
        if time := local_time(message.timestamp):
            line.append(f"{time}  ", "dim")
        line += _marks(message)
        if "prompt" not in sides and (room := self._width - line.cell_len) >= _LEAST_PREVIEW:
            line += fitted(message.prompt, room, style="dim")
        line.rstrip()
        self._print(line)
        for side in sides or ["response"]:
            label = Text(f"    {side:<10}", "dim")
            self._print(
                Text.assemble(label, fitted(getattr(message, side), self._width - label.cell_len, hit.spans(side)))
            )

    def whole(self, message: Message, side: Side) -> None:
        from llmhist.cli.printers.markdown import render_markdown

        if self._session is not None:
            self._console.line()
        self._session = message.session
        facts = "".join(f"{one_line(fact)}  " for fact in (local_time(message.timestamp), message.model) if fact)
        heading = Text.assemble((one_line(str(message.ref)), f"bold {REF}"), "  ", (facts, "dim"), _marks(message))
        self._print(Text.assemble(heading, ("─" * (self._width - heading.cell_len), "dim")))
        if side != "response":
            self._console.print(
                Padding(Text(safe(message.prompt), "bold"), (0, 0, int(side == "both"), 0), expand=False)
            )
        if side != "prompt":
            self._console.print(
                render_markdown(message.response) if message.response.strip() else Text("(no response)", "dim")
            )

    def summary(self, text: str) -> None:
        self._console.print(Text(("\n" if self._session else "") + safe(text), "dim"))

    def _heading(self, session: str) -> None:
        if session == self._session:
            return
        if self._session is not None:
            self._console.line()
        self._session = session
        line = Text.assemble((one_line(session), f"bold {REF}"))
        # A log may name sessions that aren't here.
        with suppress(LlmhistError):
            if title := self._history.session(session).title:
                room = self._width - line.cell_len - 2
                line += (
                    Text("  ") + fitted(title, room, style="bold")
                    if room >= _LEAST_PREVIEW
                    else Text("\n") + fitted(title, self._width, style="bold")
                )
        self._print(line)

    def _print(self, line: Text) -> None:
        self._console.print(line, soft_wrap=True)


def _marks(message: Message) -> Text:
    return Text.assemble(*((f"[{mark}] ", MARK) for mark in message.marks))
