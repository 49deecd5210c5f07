"""Which files were imported whole and haven't changed since. It is only a cache, and holds no message text.

An entry holds only while its files and the sessions that they went into are all as they were, so a hit gives what
reading the files again would give.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec

from llmhist.config import Config
from llmhist.errors import WriteError
from llmhist.reading.locate import STDIN
from llmhist.store import durable
from llmhist.version import VERSION

_SECOND_NS = 10**9


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Seen(msgspec.Struct, array_like=True):
    fingerprint: str
    outcomes: dict[str, int]
    """What importing the files again would count."""
    sessions: dict[str, Stamp | None]


class SeenFiles:
    def __init__(self, config: Config, format: str | None, target: str | None) -> None:
        # A later version may read more out of the same file.
        self._path = os.path.join(config.cache, f"imported-{VERSION}")
        # Several histories can share one cache folder.
        self._settings = str(config.sessions), format, target and os.path.abspath(target)
        self._added: dict[str, Seen] = {}
        self._known: dict[str, Seen] = {}
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            self._known = msgspec.json.decode(file.read(), type=dict[str, Seen])

    def outcomes(self, paths: Sequence[str], fingerprint: str | None) -> dict[str, int] | None:
        seen = self._known.get(self._key(paths))
        if seen is None or seen.fingerprint != fingerprint:
            return None
        return seen.outcomes if all(stamp_of(path) == stamp for path, stamp in seen.sessions.items()) else None

    def add(self, paths: Sequence[str], seen: Seen) -> None:
        self._added[self._key(paths)] = seen

    def save(self) -> None:
        if self._added:
            with suppress(OSError, WriteError, UnicodeEncodeError), durable.locked(self._path):
                durable.replace(self._path, [msgspec.json.encode(self._known | self._added)])

    def _key(self, paths: Sequence[str]) -> str:
        return _digest([self._settings, *map(os.path.abspath, paths)])


def fingerprint_of(paths: Sequence[str]) -> str | None:
    """Changes whenever a file does, or the log in which SQLite keeps its newest rows. None if that can't be told."""
    if not all(path != STDIN and os.path.isfile(path) for path in paths):
        return None
    stamps = [stamp_of(file) for path in paths for file in (path, f"{os.path.realpath(path)}-wal")]
    return None if any(stamp and _is_fresh(stamp) for stamp in stamps) else _digest(stamps)


def _is_fresh(stamp: Stamp) -> bool:
    """Within one tick of the file system's clock, a file can change again and keep its stamp."""
    tick = _SECOND_NS // 50 if stamp.modified_ns % (_SECOND_NS // 100) else 2 * _SECOND_NS
    return abs(time.time_ns() - stamp.modified_ns) < tick


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:32]
