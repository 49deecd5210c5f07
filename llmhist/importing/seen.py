"""Which files were imported whole and haven't changed since. It is only a cache, and holds no message text."""

import os
from collections import Counter
from contextlib import suppress

import msgspec

from llmhist.config import Config
from llmhist.errors import WriteError
from llmhist.store import durable
from llmhist.version import VERSION


class Seen(msgspec.Struct, array_like=True):
    stamp: list[int]
    outcomes: dict[str, int]
    """What importing the file again would count."""
    sizes: dict[str, int]
    """Of the sessions that it went into: if one has changed or gone, the file is read again."""


class SeenFiles:
    def __init__(self, config: Config, settings: str) -> None:
        # A later version may read more out of the same file.
        self._path = os.path.join(config.cache, f"imported-{VERSION}")
        self._settings = settings
        self._added: dict[str, Seen] = {}
        self._files: dict[str, Seen] = {}
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            self._files = msgspec.json.decode(file.read(), type=dict[str, Seen])

    def outcomes(self, path: str, stamp: list[int]) -> dict[str, int] | None:
        seen = self._files.get(self._key(path))
        if seen and stamp and seen.stamp == stamp and all(_size(file) == size for file, size in seen.sizes.items()):
            return seen.outcomes
        return None

    def add(self, path: str, stamp: list[int], outcomes: Counter[str], sessions: set[str]) -> None:
        if stamp:
            self._added[self._key(path)] = Seen(stamp, dict(outcomes), dict.fromkeys(sessions, 0))

    def save(self) -> None:
        if not self._added:
            return
        for seen in self._added.values():
            seen.sizes = {file: _size(file) for file in seen.sizes}
        with suppress(OSError, WriteError, UnicodeEncodeError), durable.locked(self._path):
            durable.replace(self._path, [msgspec.json.encode(self._files | self._added)])

    def _key(self, path: str) -> str:
        return f"{self._settings} {os.path.abspath(path)!a}"


def stamp_of(path: str) -> list[int]:
    """Changes whenever a regular file does, or the log in which SQLite keeps its newest rows. Empty for a pipe."""
    stamp = []
    if path != "-" and os.path.isfile(path):
        for file in (path, f"{path}-wal"):
            with suppress(OSError):
                status = os.stat(file)
                stamp += [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return stamp


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return -1
