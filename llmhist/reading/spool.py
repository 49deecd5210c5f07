"""Sorting more than fits in memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from llmhist.errors import WriteError

T = TypeVar("T")


def sorted_on_disk(items: Iterable[tuple[float, T]], *, reverse: bool = False) -> Iterator[T]:
    """Yield the values by key, equal ones as they came; `reverse` gives exactly the opposite order.

    A database with no name stays in memory up to its cache's size, then spills to a file that is already unlinked.
    """
    direction = "DESC" if reverse else "ASC"
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA cache_size = -24000;"
                "CREATE TABLE spool (key REAL, value BLOB); CREATE INDEX by_key ON spool (key)"
            )
            database.executemany(
                "INSERT INTO spool VALUES (?, ?)", ((key, pickle.dumps(value)) for key, value in items)
            )
            for (value,) in database.execute(f"SELECT value FROM spool ORDER BY key {direction}, rowid {direction}"):
                yield pickle.loads(value)
    except sqlite3.Error as error:
        raise WriteError(f"can't sort in the temporary folder: {error}; set TMPDIR to one with room") from None
