"""Where the browser searches, which the command line fixes, and for what, which the keys change."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmhist import History, InputError, Message, ReadError, Search
from llmhist.message import Side, fields_of
from llmhist.pattern.matcher import Matcher, Mode
from llmhist.reading.locate import STDIN
from llmhist.text.spans import Span

_EVERYTHING = "^"


@dataclass(frozen=True)
class Request:
    pattern: str = ""
    mode: Mode = "auto"
    ignore_case: bool = False
    side: Side = "both"

    @property
    def is_blank(self) -> bool:
        return not self.pattern.strip(" \t\r\n")

    def spans(self, field: str, text: str) -> Iterator[Span]:
        """The matches in one field of any message, hit or not."""
        if self.is_blank or field not in fields_of(self.side):
            return iter(())
        return self._matcher.spans(text)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.pattern, self.mode, self.ignore_case)


class Scope:
    """Sessions, files and filters. What is wrong with them is raised here, before anything is drawn."""

    def __init__(
        self,
        sessions: Sequence[str] = (),
        paths: Sequence[str] = (),
        **filters: Any,
    ) -> None:
        for path in (*sessions, *paths):
            if path == STDIN or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
                raise InputError(f"browse reads its input again at every key; save `{path}` to a file, or use `find`")
        self._sessions, self._paths = sessions or None, paths or None
        self._filters = filters
        self._faults: dict[str, ReadError] = {}
        self.history = History(on_error=self._add_fault)
        self.has_files = bool(paths) or any(map(os.path.isfile, sessions))
        """A file may be an export, which can't be sought in, or a log whose refs don't lead back to it."""
        self.find(Request())

    @property
    def faults(self) -> list[ReadError]:
        """What could not be read so far, each once."""
        return list(self._faults.values())

    def find(self, request: Request) -> Search:
        """A blank pattern finds every message."""
        pattern, mode = (_EVERYTHING, "regex") if request.is_blank else (request.pattern, request.mode)
        return self.history.find(
            pattern,
            sessions=self._sessions,
            paths=self._paths,
            side=request.side,
            literal=mode == "literal",
            regex=mode == "regex",
            extended=mode == "extended",
            ignore_case=request.ignore_case,
            # An export gives nothing in reverse, and can't be cancelled, until all of it has been read.
            reverse=not self.has_files,
            **self._filters,
        )

    def unfiltered(self) -> Iterator[Message]:
        """Every message, in stored order."""
        hits = self.history.find(_EVERYTHING, regex=True, sessions=self._sessions, paths=self._paths)
        return (hit.message for hit in hits)

    def _add_fault(self, fault: ReadError) -> None:
        self._faults[str(fault)] = fault
