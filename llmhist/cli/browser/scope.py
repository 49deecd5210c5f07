"""Where the browser searches, which the command line fixes."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from llmhist import History, InputError, Message, Ranking, ReadError, Search
from llmhist.cli.browser.request import Request
from llmhist.reading.locate import STDIN, SessionFile

_EVERYTHING = "^"
_STARTED = re.compile(r"-(\d{8})-[0-9a-f]{10}$")


class Scope:
    """Sessions, files and filters."""

    def __init__(
        self, sessions: Sequence[str] = (), paths: Sequence[str] = (), project: str | None = None, **filters: Any
    ) -> None:
        for path in (*sessions, *paths):
            if path == STDIN or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)):
                raise InputError(f"browse reads its input again at every key; save `{path}` to a file, or use `find`")
        self._files: dict[str, Any] = {"sessions": sessions or None, "paths": paths or None}
        self._filters = filters
        self._faults: dict[str, ReadError] = {}
        self.project = _current_project() if project is None else project
        """What a request that is `in_project` keeps to."""
        self.has_files = bool(paths) or any(map(os.path.isfile, sessions))
        """A file may be an export, which can't be sought in, or a log whose refs don't lead back to it."""
        self.history = History(on_error=self._add_fault)
        self._searched = self.history if self.has_files else _ByRecency(on_error=self._add_fault)

    @property
    def faults(self) -> list[ReadError]:
        """What could not be read so far, each once."""
        return list(self._faults.values())

    def find(self, request: Request) -> Search:
        """A blank pattern finds every message."""
        pattern, mode = (_EVERYTHING, "regex") if request.is_blank else (request.pattern, request.mode)
        return self._searched.find(
            pattern,
            literal=mode == "literal",
            regex=mode == "regex",
            extended=mode == "extended",
            ignore_case=request.ignore_case,
            # An export gives nothing in reverse, and can't be cancelled, until all of it has been read.
            reverse=not self.has_files,
            **self._keywords(request),
        )

    def rank(self, request: Request, count: int) -> Ranking:
        return self.history.search(request.pattern, count=count, **self._keywords(request))

    def unfiltered(self) -> Iterator[Message]:
        """Every message, in stored order."""
        return (hit.message for hit in self.history.find(_EVERYTHING, regex=True, **self._files))

    def _keywords(self, request: Request) -> dict[str, Any]:
        places = {"side": request.side, "places": request.places, "with_calls": request.with_calls}
        return self._files | places | self._filters | {"project": self.project if request.in_project else None}

    def _add_fault(self, fault: ReadError) -> None:
        self._faults[str(fault)] = fault


class _ByRecency(History):
    """A history whose likely newest sessions come last, so that a reversed search fills the first screen at once."""

    def _scope(self, *args: Any, **options: Any) -> list[SessionFile]:
        return sorted(super()._scope(*args, **options), key=_recency)


@cache
def _recency(file: SessionFile) -> tuple[str, str]:
    """The day of the last change, then the day in the name: an import writes old conversations on one day."""
    try:
        changed = time.strftime("%Y%m%d", time.gmtime(os.stat(file.path).st_mtime))
    except (OSError, OverflowError):
        return "", ""  # The search names the fault.
    return changed, started[1] if (started := _STARTED.search(file.name)) else changed


def _current_project() -> str:
    """The git repository around the working folder, else that folder."""
    try:
        here = Path.cwd()
    except OSError:
        return os.sep  # The folder has been removed.
    return str(next((folder for folder in (here, *here.parents) if os.path.exists(folder / ".git")), here))
