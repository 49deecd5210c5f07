"""The rows of llm's `logs.db`, of both generations, in the shape that `llm logs --json` prints."""

import sqlite3
from collections.abc import Iterator

from llmhist.fields import Record
from llmhist.importers.agents import llm
from llmhist.importers.conversation import Conversation
from llmhist.importers.files.sqlite import Database

_FACTS = ("model", "resolved_model", "datetime_utc", "input_tokens", "output_tokens")
_GENERATIONS = {"responses": "conversation_id", "turns": "thread_id"}


def recognises(database: Database) -> bool:
    return any(column in database.columns(table) for table, column in _GENERATIONS.items())


def read(database: Database) -> Iterator[Conversation]:
    return llm.read(database.stream(_calls(database)))


def _calls(database: Database) -> Iterator[Record]:
    """Yield the model calls by conversation, oldest first."""
    tables = database.tables
    selects = [_select(database, tables, table) for table in _GENERATIONS if table in tables]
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


def _select(database: Database, tables: set[str], table: str) -> str:
    columns = database.columns(table)
    facts = ", ".join(f"{'call.' + name if name in columns else 'null'} as {name}" for name in _FACTS)
    if table == "responses":
        return f"select id, conversation_id, prompt, response, {facts} from responses as call"
    if "turn_search" not in tables:
        raise sqlite3.DatabaseError("no such table: turn_search")
    return (
        f"select call.id as id, call.thread_id as conversation_id, prompt, response, {facts} "
        "from turns as call left join turn_search on turn_id = call.id"
    )


def _fragments(database: Database, tables: set[str]) -> dict[object, list[object]]:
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
