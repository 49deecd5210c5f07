"""The cache behind `sessions`."""

import json
import os

import pytest

from llmhist import History
from llmhist.store import records
from tests.program import record, write_session

ORIGIN = {"source": "chatgpt", "conversation": "c-77"}


def settled(path):
    os.utime(path, (1e9, 1e9))
    return path


@pytest.fixture
def cache(home):
    settled(write_session(home, "titled", record(1), record(2), title="Herons", project="/home/dev/egret"))
    settled(write_session(home, "untitled", record(1, "hi", origin=ORIGIN), record(2, 'Say "数据"\nplover ' * 40)))
    settled(write_session(home, "empty"))
    settled(write_session(home, "gone", deleted=True))
    return home / "cache" / "sessions-1.json"


def test_a_second_listing_is_the_same_and_decodes_no_message(cache, monkeypatch):
    first = History().sessions()
    assert [(each.name, each.message_count, each.conversation) for each in first] == [
        *[("titled", 2, None), ("untitled", 2, "c-77"), ("empty", 0, None)]
    ]
    assert first[1].title == History().session("untitled").title
    monkeypatch.setattr(records, "to_record", lambda line: pytest.fail("a message was decoded"))
    assert History().sessions() == first


def test_the_cache_holds_only_numbers_and_is_private(cache):
    History().sessions()
    outlines = json.loads(cache.read_text())
    assert list(outlines) == ["empty", "titled", "untitled"]
    assert '"' not in json.dumps(list(outlines.values()))
    assert (cache.stat().st_mode & 0o077, os.listdir(cache.parent)) == (0, [cache.name])


def test_every_change_is_seen(cache, home):
    history = History()
    history.sessions()
    history.session("titled").append("q", "a")
    history.redact("plover")
    (home / "sessions" / "empty.jsonl").unlink()
    titled, untitled = history.sessions()
    assert (titled.message_count, untitled.title.startswith('Say "数据" [REDACTED] Say')) == (3, True)


def test_damage_is_reported_every_time_even_if_size_and_time_are_kept(cache, home):
    History().sessions()
    path = home / "sessions" / "titled.jsonl"
    with open(path, "r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"]")
    settled(path)
    for _ in range(2):
        errors = []
        assert History(on_error=errors.append).sessions()[0].message_count == 1
        assert [error.line for error in errors] == [3]


def test_a_line_that_another_program_escaped_keeps_its_title(home):
    settled(write_session(home, "s", json.dumps(record(1, "数据 plans")).encode() + b"\n"))
    assert [History().sessions()[0].title for _ in range(2)] == ["数据 plans"] * 2


@pytest.mark.parametrize("fault", ["cut", "shape", "offsets", "unwritable"])
def test_a_faulty_cache_costs_only_time(cache, fault):
    expected = History().sessions()
    outlines = json.loads(cache.read_text())
    outlines["titled"][3] = [5, 1]
    cache.write_text({"cut": '{"titled":[[1', "shape": '{"titled":1}'}.get(fault, json.dumps(outlines)))
    if fault == "unwritable":
        cache.unlink()
        cache.parent.rmdir()
        cache.parent.write_text("a file where the folder should be")
    assert History().sessions() == expected
