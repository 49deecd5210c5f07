"""Drop the reasoning that a server leaves in the text, between `<think>` or `<thought>` tags."""

from io import StringIO

_TAGS = {"<think>": "</think>", "<thought>": "</thought>"}


class ReasoningFilter:
    """Drops a block of reasoning that opens a streamed text. A tag further on is part of the response.

    Each piece is looked at once, with at most a tag's length of what came before, so the time is linear.
    """

    def __init__(self) -> None:
        self._step = self._before
        self._skipped = StringIO()
        """Leading white space, then the reasoning. It is the response after all if the tag never closes."""
        self._held = ""
        """The end of the text so far, which may be the start of a tag."""
        self._closing = ""

    def feed(self, text: str) -> str:
        """The part of the text so far that is now known to be response."""
        text, self._held = self._held + text, ""
        return self._step(text)

    def flush(self, *, is_whole: bool = False) -> str:
        """What was held back in case it was reasoning. White space alone is no response."""
        # If the model meant to end inside the block, the tag opened no reasoning.
        is_response = is_whole if self._closing else bool(self._held)
        return self._release("") if is_response else ""

    def _before(self, text: str) -> str:
        rest = text.lstrip()
        self._skipped.write(text[: len(text) - len(rest)])
        for opening, closing in _TAGS.items():
            if rest.startswith(opening):
                self._closing, self._step = closing, self._inside
                return self._inside(rest)
        if any(opening.startswith(rest) for opening in _TAGS):
            self._held = rest
            return ""
        return self._release(rest)

    def _inside(self, text: str) -> str:
        _, closed, rest = text.partition(self._closing)
        if closed:
            self._skipped, self._closing, self._step = StringIO(), "", self._after
            return self._after(rest)
        self._skipped.write(text[: -len(self._closing)])
        self._held = text[-len(self._closing) :]
        return ""

    def _after(self, text: str) -> str:
        return self._release(rest) if (rest := text.lstrip()) else ""

    def _passing(self, text: str) -> str:
        return text

    def _release(self, text: str) -> str:
        text = self._skipped.getvalue() + self._held + text
        self._skipped, self._held, self._closing, self._step = StringIO(), "", "", self._passing
        return text
