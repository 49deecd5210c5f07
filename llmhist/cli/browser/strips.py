"""Turn a line of text into what Textual draws."""

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

# The terminal's own colours, as in app.tcss. Asking a widget for its style at every line is slow.
_PLAIN = Style(color="default", bgcolor="default")


def strip_of(line: Text, widget: Widget) -> Strip:
    if not line:
        return Strip.blank(widget.size.width, _PLAIN)
    return Strip(line.render(widget.app.console)).crop_extend(0, widget.size.width, None).apply_style(_PLAIN)
