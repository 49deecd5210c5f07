"""The selected message, whole, with its matches highlighted."""

from rich.text import Text
from textual import work
from textual.geometry import Size
from textual.message import Message as Event
from textual.scroll_view import ScrollView
from textual.strip import Strip

from llmhist import LlmhistError
from llmhist.cli.browser.document import Document
from llmhist.cli.browser.rows import Row
from llmhist.cli.browser.scope import Request, Scope
from llmhist.cli.printers.plain import one_line
from llmhist.cli.printers.terminal import MARK, REF

_LEAST_WIDTH = 4


class Preview(ScrollView, can_focus=False):
    class Loaded(Event):
        def __init__(self, subject: object, outcome: Document | LlmhistError) -> None:
            super().__init__()
            self.subject, self.outcome = subject, outcome

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope
        self._subject: tuple[Row, Request, int] | None = None
        self._document: Document | None = None

    def show(self, row: Row | None, request: Request) -> None:
        subject = (row, request, max(self.scrollable_content_region.width, _LEAST_WIDTH)) if row else None
        if subject == self._subject:
            return
        self._subject = subject
        if subject:
            self._load(subject)
        else:
            self._display(None, Text())

    def next_match(self) -> None:
        """Go to the next match that is out of sight below, or else back to the first."""
        if self._document and (lines := self._document.match_lines):
            bottom = self.scroll_offset.y + self.size.height
            self._reveal(next((line for line in lines if line >= bottom), lines[0]))

    def scroll_half(self, direction: int) -> None:
        self.scroll_relative(y=direction * max(self.size.height // 2, 1), animate=False, force=True, immediate=True)

    def render_line(self, y: int) -> Strip:
        number = self.scroll_offset.y + y
        line = self._document.line(number) if self._document and number < self._document.height else Text()
        return Strip(line.render(self.app.console)).apply_style(self.rich_style).crop_extend(0, self.size.width, None)

    def on_resize(self) -> None:
        if self._subject:
            self.show(*self._subject[:2])

    def on_preview_loaded(self, event: Loaded) -> None:
        if event.subject is not self._subject:
            return
        if isinstance(event.outcome, LlmhistError):
            self._display(None, Text(one_line(str(event.outcome)), MARK))
            return
        message = event.outcome.message
        facts = [(one_line(message.model), "dim")] if message.model else []
        marks = [(f"[{mark}]", MARK) for mark in message.marks]
        parts = [(one_line(str(message.ref)), f"bold {REF}"), *marks, *facts]
        self._display(event.outcome, Text(" ").join(Text(*part) for part in parts))

    @work(thread=True, exclusive=True)
    def _load(self, subject: tuple[Row, Request, int]) -> None:
        row, request, width = subject
        if subject is not self._subject:
            return
        try:
            self.post_message(self.Loaded(subject, Document(row.message(self._scope), request, width)))
        except LlmhistError as error:
            self.post_message(self.Loaded(subject, error))

    def _display(self, document: Document | None, title: Text) -> None:
        self._document = document
        self.border_title = title
        self.virtual_size = Size(0, document.height if document else 0)
        first = document.match_lines[0] if document and document.match_lines else 0
        self._reveal(first if first >= self.size.height else 0)
        self.refresh()

    def _reveal(self, line: int) -> None:
        self.scroll_to(y=max(line - self.size.height // 3, 0), animate=False, force=True, immediate=True)
