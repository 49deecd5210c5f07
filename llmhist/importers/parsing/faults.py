"""Turn a reader's own failure into a report on the record or file that caused it.

Other tools change their files without notice, and a refresh reads them before every search. So a value that a reader
wasn't written for must cost one record, or at most one file, and never the whole command.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from llmhist.errors import ReadError
from llmhist.text.jsontext import Unreadable

T = TypeVar("T")

FAULTS = (Unreadable, ArithmeticError, AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError)
UNFORESEEN = "it holds a value that llmhist doesn't expect"


def cause_of(fault: Exception) -> str:
    """Why something can't be read."""
    if isinstance(fault, Unreadable):
        return str(fault)
    if hasattr(fault, "is_from_callback"):
        raise fault
    return _unforeseen(fault)


def _unforeseen(fault: Exception) -> str:
    """Python's own message may quote the text, so the place in the code is named instead."""
    import traceback

    places = [(frame.f_globals.get("__name__", ""), line) for frame, line in traceback.walk_tb(fault.__traceback__)]
    module, line = [place for place in places if place[0].startswith("llmhist.")][-1]
    return f"{UNFORESEEN} ({type(fault).__name__} in {module}, line {line})"


@contextmanager
def as_read_error(path: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as fault:
        raise ReadError(path, cause_of(fault)) from None


def exempt(callback: Callable[[T], None]) -> Callable[[T], None]:
    """Wrap a caller's function, so that what it raises reaches the caller and isn't blamed on the file."""

    def call(argument: T) -> None:
        try:
            callback(argument)
        except Exception as error:
            error.is_from_callback = True  # type: ignore[attr-defined]
            raise

    return call
