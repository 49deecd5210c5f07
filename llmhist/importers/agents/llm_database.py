"""The rows of llm's `logs.db`, of both generations, in the shape that `llm logs --json` prints."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from llmhist.errors import ReadError
from llmhist.importers.files.streams import translating
from llmhist.importers.parsing.stream import UnknownFormat
from llmhist.importers.recognition import NO_CHATS
from llmhist.message import Record

_FACTS = ("model", "resolved_model", "datetime_utc", "input_tokens", "output_tokens")


def calls(path: str, file: IO[bytes], is_on_disk: bool) -> Iterator[Record]:
    """Yield the model calls by conversation, oldest first."""
    try:
        with translating(path), ExitStack() as stack:
            uri = (is_on_disk and _uri_in_place(path, file)) or _uri_of_copy(path, file, is_on_disk, stack)
            database = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
            # Otherwise one bad byte is an error that quotes the text.
            database.text_factory = lambda data: data.decode(errors="replace")
            database.row_factory = sqlite3.Row
            database.execute("begin")
            yield from _calls(path, database)
    except (sqlite3.Error, UnicodeError) as error:
        cause = error if isinstance(error, sqlite3.Error) else "it is malformed"
        raise ReadError(path, f"the database can't be read: {cause}") from None


def _uri_in_place(path: str, file: IO[bytes]) -> str | None:
    """Even read-only, SQLite creates and changes a WAL database's side files, unless it is told not to."""
    real = os.path.realpath(path)
    uri = Path(real).as_uri()
    file.seek(18)
    if os.path.exists(f"{real}-wal"):
        return f"{uri}?mode=ro&readonly_shm=1" if os.path.exists(f"{real}-shm") else None
    return f"{uri}?immutable=1" if file.read(1) == b"\2" else f"{uri}?mode=ro"


def _uri_of_copy(path: str, file: IO[bytes], is_on_disk: bool, stack: ExitStack) -> str:
    """SQLite opens files by name, so this copy can't be an anonymous one."""
    copy = Path(stack.enter_context(TemporaryDirectory(prefix="llmhist-")), "logs.db")
    file.seek(0)
    with copy.open("wb") as target:
        shutil.copyfileobj(file, target)
    if is_on_disk:
        shutil.copyfile(f"{os.path.realpath(path)}-wal", f"{copy}-wal")
    return copy.as_uri()


def _calls(path: str, database: sqlite3.Connection) -> Iterator[Record]:
    # Views are left out, since one may never end.
    tables = {row[0] for row in database.execute("select name from sqlite_master where type = 'table'")}
    selects = [_select(database, tables, table) for table in ("responses", "turns") if table in tables]
    if not selects:
        raise UnknownFormat(path, f"{NO_CHATS}: of SQLite databases only llm's logs.db can be read")
    titles = {
        row[0]: row[1]
        for table in ("threads", "conversations")  # The older name is the one from the first prompt.
        if table in tables
        for row in database.execute(f"select id, name from {table} where name is not null")
    }
    fragments = _fragments(database, tables)
    previous = None
    for row in database.execute(f"select * from ({' union all '.join(selects)}) order by conversation_id, id"):
        call = dict(row, conversation_name=titles.get(row["conversation_id"]))
        if call["id"] in fragments:
            texts = (database.execute("select content from fragments where id = ?", [n]) for n in fragments[call["id"]])
            # The newer generation keeps the line break that followed the fragments.
            parts = [*(found[0] for text in texts for found in text), str(call["prompt"] or "").removeprefix("\n")]
            call["prompt"] = "\n".join(str(part) for part in parts if part)
        if previous is None or call["id"] != previous:
            yield call
        previous = call["id"]


def _select(database: sqlite3.Connection, tables: set[str], table: str) -> str:
    columns = {row[1] for row in database.execute(f"pragma table_info({table})")}
    facts = ", ".join(f"{'call.' + name if name in columns else 'null'} as {name}" for name in _FACTS)
    if table == "responses":
        return f"select id, conversation_id, prompt, response, {facts} from responses as call"
    if "turn_search" not in tables:
        raise sqlite3.DatabaseError("no such table: turn_search")
    return (
        f"select call.id as id, call.thread_id as conversation_id, prompt, response, {facts} "
        "from turns as call left join turn_search on turn_id = call.id"
    )


def _fragments(database: sqlite3.Connection, tables: set[str]) -> dict[object, list[object]]:
    """The ids of the fragments (`llm -f`) that begin each call's prompt."""
    queries = {
        "prompt_fragments": 'select response_id, fragment_id from prompt_fragments order by "order"',
        "turn_fragments": "select turn_id, fragment_id from turn_fragments where kind = 'prompt' order by \"order\"",
    }
    found: dict[object, list[object]] = {}
    for table, query in queries.items():
        for call, fragment in database.execute(query) if {table, "fragments"} <= tables else ():
            found.setdefault(call, []).append(fragment)
    return found
