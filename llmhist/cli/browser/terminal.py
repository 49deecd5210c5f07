"""Finding the terminal when the output is captured, as in `$(llmhist browse)`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from llmhist import InputError, config

_STDIN, _OUTPUTS = 0, (1, 2)


def require_terminal() -> int:
    """The descriptor to draw on."""
    terminal = next(filter(os.isatty, _OUTPUTS), None)
    if terminal is None or not os.isatty(_STDIN) or config.env("TERM") == "dumb":
        raise InputError("browse needs a terminal; in a script or a pipe, use `llmhist find`")
    return terminal


@contextmanager
def whole_terminal(terminal: int) -> Iterator[None]:
    """Point both outputs at the terminal for a while: Textual draws on one, and asks the other for the size."""
    saved = {output: os.dup(output) for output in _OUTPUTS}
    try:
        for output in saved:
            os.dup2(terminal, output)
        yield
    finally:
        for output, original in saved.items():
            os.dup2(original, output)
            os.close(original)
