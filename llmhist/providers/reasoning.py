"""Reasoning that a server leaves in the text, between `<think>` tags."""

_OPEN = "<think>"
_CLOSE = "</think>"


class ReasoningFilter:
    """Drops a block of reasoning that opens a streamed text. A tag further on is part of the response."""

    def __init__(self) -> None:
        self._held = ""
        self._unclosed: list[str] = []
        self._thinking = False
        self._thought = False
        self._passing = False

    def feed(self, text: str) -> str:
        """The part of the text so far that is now known to be response."""
        if self._passing:
            return text
        self._held += text
        if not self._thought and self._held.lstrip().startswith(_OPEN):
            self._thinking = self._thought = True
        if self._thinking:
            _, closed, rest = self._held.partition(_CLOSE)
            self._thinking = not closed
            self._unclosed.append(self._held[: -len(_CLOSE)])
            self._held = rest if closed else self._held[-len(_CLOSE) :]
        if self._thinking:
            return ""
        if self._thought:
            self._held = self._held.lstrip()
        self._passing = not _OPEN.startswith(self._held.lstrip())
        return self.flush() if self._passing else ""

    def flush(self, *, is_whole: bool = False) -> str:
        """What was held back in case it began a tag. White space alone is no response."""
        held, self._held = self._held, ""
        if self._thinking and is_whole:
            # The model meant to end here, so the tag opened no reasoning.
            self._thinking = False
            return "".join(self._unclosed) + held
        return "" if self._thinking or held.isspace() else held
