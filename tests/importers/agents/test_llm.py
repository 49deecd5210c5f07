import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from llmhist.errors import ReadError
from llmhist.importers.parsing.stream import UnknownFormat
from tests.importers.builders import array, llm_call, zipped
from tests.importers.reading import read_all

UPGRADED = """
create table conversations (id, name);
create table responses (id, conversation_id, prompt, response, model, datetime_utc);
create table threads (id, name);
create table turns (id, thread_id, model, resolved_model, datetime_utc, input_tokens);
create table turn_search (turn_id, prompt, response);
create table fragments (id, content);
create table turn_fragments (turn_id, fragment_id, "order", kind);
insert into conversations values ('c', 'First');
insert into threads values ('c', 'Later');
insert into responses values ('1', 'c', 'old', 'a', 'm', '2026-03-01T09:30:00');
insert into turns values ('2', 'c', 'm', null, null, 1), ('3', 'c', 'm', null, null, 2),
    ('4', 'c', 'm', 'm-1', null, 4);
insert into turn_search values ('2', char(10) || 'new', ''), ('4', '', 'b');
insert into fragments values (1, 'notes'), (2, 'rules');
insert into turn_fragments values ('2', 1, 0, 'prompt'), ('2', 2, 0, 'system');
"""
PAIRS = [("old", "a"), ("notes\nnew", "b")]


def database(folder, script=UPGRADED):
    folder.mkdir(exist_ok=True)
    connection = sqlite3.connect(folder / "logs.db")
    connection.executescript(script)
    return closing(connection)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_both_generations_are_merged_and_the_source_is_left_as_it_was(tmp_path, journal):
    folder = tmp_path / "odd ?#% name"
    with database(folder, f"pragma journal_mode = {journal}; {UPGRADED}"):
        pass
    before = contents(folder)
    result = read_all(folder / "logs.db")
    assert (result.pairs, [conversation.title for conversation in result.conversations]) == (PAIRS, ["First"])
    assert (result.entries[1].model, result.entries[1].usage) == ("m-1", {"input_tokens": 3 + 4})
    assert contents(folder) == before


@pytest.mark.parametrize("left_out", [(), ("*-shm",)])
def test_rows_in_a_write_ahead_log_are_seen(tmp_path, left_out):
    with database(tmp_path / "live", f"pragma journal_mode = wal; {UPGRADED}"):
        assert read_all(tmp_path / "live" / "logs.db").pairs == PAIRS
        shutil.copytree(tmp_path / "live", tmp_path / "copy", ignore=shutil.ignore_patterns(*left_out))
    before = contents(tmp_path / "copy")
    assert read_all(tmp_path / "copy" / "logs.db").pairs == PAIRS
    assert contents(tmp_path / "copy") == before


def test_a_database_in_an_archive_is_read(tmp_path, load):
    with database(tmp_path) as connection:
        assert load(zipped({"logs.db": connection.serialize()})).pairs == PAIRS


def test_another_database_is_an_unknown_format_even_with_an_endless_view(tmp_path):
    endless = "create view responses as with recursive n(id) as (select 1 union all select id from n) select * from n"
    with database(tmp_path, endless), pytest.raises(UnknownFormat, match="not that of a known tool"):
        read_all(tmp_path / "logs.db")


def test_a_corrupt_database_gives_only_our_own_errors(tmp_path, load):
    with database(tmp_path, f"pragma page_size = 512; {UPGRADED}") as connection:
        sound = connection.serialize()
    rng, refusals = random.Random(1), 0
    for _ in range(200):
        data = bytearray(sound)
        for _ in range(8):
            data[rng.randrange(16, len(data))] = rng.randrange(256)
        try:
            load(data)
        except ReadError:
            refusals += 1
    assert refusals


def test_the_last_rows_of_a_conversation_have_the_same_names_as_in_the_whole(load):
    calls = [llm_call("1", "q", "a") | {"datetime_utc": "2026-02-01"}, llm_call("2", "r", ""), llm_call("3", "", "b")]
    whole = load(array(*calls))
    assert whole.pairs == [("q", "a"), ("r", "b")]
    assert load(array(*calls[1:])).names == whole.names[1:]
