"""A whole message for a terminal, as rich's renderables: the prompt, then the response with its calls in place."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from llmhist import Message, ToolCall
from llmhist.cli.printers.hits import call_label, folded
from llmhist.cli.printers.markdown import render_markdown
from llmhist.cli.printers.plain import one_line
from llmhist.cli.printers.terminal import MARK, REF, marks
from llmhist.cli.printers.times import local_time
from llmhist.reading.steps import enclosures, steps
from llmhist.search.places import Places
from llmhist.text.plural import plural
from llmhist.text.safe import safe

MOST_RENDERED = 50_000
"""A longer prompt or response is shown as it is stored. Rendering takes up to a second for so many characters."""
_LINES_AT_ONCE = 1000
_DIM = Style(dim=True)


def heading(message: Message, ref: str, width: int) -> Text:
    facts = "".join(f"{one_line(fact)}  " for fact in (local_time(message.timestamp), message.model) if fact)
    line = Text.assemble((ref, f"bold {REF}"), "  ", (facts, "dim"), marks(message))
    return Text.assemble(line, ("─" * (width - line.cell_len), "dim"))


def body(message: Message, places: Places, width: int) -> Iterator[RenderableType]:
    """What `places` chooses of a message. Calls are whole if it has any of their texts, and else one line each."""
    has_response = "response" in places.in_message
    if "prompt" in places.in_message:
        yield from (Text(f"{label} {one_line(text)}", MARK) for label, text in enclosures(message))
        if len(message.prompt) > MOST_RENDERED:
            yield from _verbatim(message.prompt)
        else:
            yield Padding(Text(safe(message.prompt), "bold"), 0, expand=False)
        if not (has_response or places.in_calls):
            return
        yield Text()
    shown = [step for step in steps(message) if has_response or not isinstance(step, str)]
    for index, step in enumerate(shown):
        if index and (places.in_calls or isinstance(step, str) or isinstance(shown[index - 1], str)):
            yield Text()
        if isinstance(step, str):
            yield from _verbatim(step) if len(message.response) > MOST_RENDERED else [render_markdown(step)]
        elif places.in_calls:
            yield from whole_call(step, places.in_calls, width)
        else:
            yield folded(step, width, indent="▸ ")
    if not message.tools and not (has_response and message.response.strip()):
        yield Text("(no response)" if has_response else "(no calls)", "dim")


def whole_call(call: ToolCall, fields: tuple[str, ...], width: int) -> Iterator[RenderableType]:
    cut = f"  {plural(call.cut, 'character')} cut from the middle" if call.cut else ""
    yield Text.assemble("▾ ", call_label(call, width), (cut, MARK))
    if "input" in fields and call.input:
        yield from _verbatim(call.input, "  ")
    if "output" in fields and call.output:
        yield from _verbatim(call.output, "│ ")
    elif "output" in fields:
        yield Text("│ (no output stored)" if call.output is None else "│ (empty)", "dim")


def _verbatim(text: str, margin: str = "") -> Iterator[Segments]:
    """Lines that the terminal wraps itself, since rich's wrapping is slow for megabytes."""
    text = safe(text).removesuffix("\n")
    if not margin:
        yield Segments([Segment(f"{text}\n")])
        return
    lines, start = text.split("\n"), Segment(margin, _DIM)
    for first in range(0, len(lines), _LINES_AT_ONCE):
        yield Segments(
            [part for line in lines[first : first + _LINES_AT_ONCE] for part in (start, Segment(f"{line}\n"))]
        )
