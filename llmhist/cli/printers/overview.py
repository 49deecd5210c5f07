"""The table of sessions and the bar charts of activity, for people."""

from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from llmhist import Activity, SessionSummary
from llmhist.cli.printers.plain import one_line
from llmhist.cli.printers.terminal import REF, fitted
from llmhist.cli.printers.times import local_time

_LEAST_TITLE = 24
_EIGHTHS = " ▏▎▍▌▋▊▉"


def print_sessions(console: Console, summaries: list[SessionSummary]) -> None:
    rows = [(one_line(s.name), f"{s.message_count:,}", local_time(s.last_activity), s.title or "") for s in summaries]
    rows.insert(0, ("session", "messages", "last activity", "title"))
    name_width, count_width, time_width = (max(cell_len(row[column]) for row in rows) for column in range(3))
    room = console.width - name_width - count_width - time_width - 6
    for index, (name, count, time, title) in enumerate(rows):
        line = Text.assemble(
            (_padded(name, name_width), REF if index else "dim"),
            (f"  {count:>{count_width}}  ", "" if index else "dim"),
        )
        if room >= _LEAST_TITLE:
            line += Text(_padded(time, time_width + 2), "dim") + fitted(title, room, style="" if index else "dim")
        elif index:
            # In a narrow window, the time and the title have a line of their own.
            line.append(f"\n  {time}{'  ' if time else ''}", "dim")
            line += fitted(title, console.width - cell_len(time) - 4)
        console.print(line, soft_wrap=True)


def print_charts(console: Console, rows: list[Activity]) -> None:
    label_width = min(max(cell_len(row.key or "unknown") for row in rows), console.width // 3)
    label_width = max(label_width, len("By source"))
    count_width = max(len("messages"), *(len(f"{row.message_count:,}") for row in rows))
    token_width = max(len("tokens"), *(len(f"{_tokens(row):,}") for row in rows))
    bar_width = max(1, min(40, (console.width - label_width - count_width - token_width - 6) // 2))
    for index, (group, grouped) in enumerate(groupby(rows, lambda row: row.group)):
        members = list(grouped)
        most_messages, most_tokens = max(row.message_count for row in members), max(map(_tokens, members))
        columns = f"  {'messages':>{count_width}} {'':{bar_width}}  {'tokens':>{token_width}}"
        console.print(
            Text.assemble("\n" if index else "", (f"By {group}".ljust(label_width), "bold"), (columns, "dim")),
            soft_wrap=True,
        )
        for row in members:
            label = fitted(row.key or "unknown", label_width, style="" if row.key else "dim")
            label.pad_right(label_width - label.cell_len)
            line = Text.assemble(
                label,
                f"  {row.message_count:>{count_width},} ",
                (_bar(row.message_count, most_messages, bar_width), "cyan"),
                f"  {f'{_tokens(row):,}' if _tokens(row) else '-':>{token_width}} ",
                (_bar(_tokens(row), most_tokens, bar_width).rstrip(), "magenta"),
            )
            console.print(line, soft_wrap=True)


def _tokens(row: Activity) -> int:
    return row.input_tokens + row.output_tokens


def _bar(value: int, most: int, width: int) -> str:
    full, rest = divmod(max(1, value * width * 8 // most) if value > 0 else 0, 8)
    return ("█" * full + _EIGHTHS[rest].strip()).ljust(width)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))
