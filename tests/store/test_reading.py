import json
import random
import shutil
from pathlib import Path

import pytest

from llmhist import History, NoMessageError, ReadError, Session
from llmhist.store import records, snapshot
from llmhist.text import jsontext
from tests.program import HEADER, line, record, run, write_session

TEXTS = [("café 数据 😀", 'say "hi"\n/x'), ("a\u2028b\x85c\fd", "")]
RECORDS = [HEADER, *(record(id, *pair) for id, pair in enumerate(TEXTS, 1))]
CLEAN = b"".join(map(line, RECORDS))


def pairs(session):
    return [(message.prompt, message.response) for message in session]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        b"\n \n" + CLEAN.replace(b"\n", b"  \n\n\t") + b"\n",
        CLEAN[:-1],
        "".join(json.dumps(each, sort_keys=True) + "\n" for each in RECORDS).encode(),
        b'{"next_id":1,"\\u006clmhist":1}\n' + CLEAN.split(b"\n", 1)[1],
    ],
    ids=["clean", "bom", "crlf", "blank lines", "no final newline", "escaped and sorted", "escaped header"],
)
def test_a_file_as_people_save_it_reads_and_grows_like_a_clean_one(tmp_path, content):
    (tmp_path / "s.jsonl").write_bytes(content)
    session = Session(tmp_path / "s.jsonl")
    assert pairs(session) == TEXTS == pairs(session.messages(reverse=True))[::-1]
    assert session.find_message("数据").id == 1
    assert session.append("new", "one").id == 3
    assert pairs(session) == [*TEXTS, ("new", "one")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (line(HEADER) + '{"id":1,"prompt":"café","response":""}\n'.encode("latin-1"), "not UTF-8"),
        (line(HEADER) + '{"id":1,"prompt":"café","response":""}'.encode("latin-1"), "not UTF-8"),
        (line(HEADER) + line({"id": 1, "question": "café", "answer": ""}), "wrong keys"),
        (line({"question": "café", "answer": ""}), "prompt"),
        (line({"prompt": "a", "response": "b"}) + b'{"prompt":"caf', "cut short"),
        (CLEAN.replace(b"\n", b"\r"), "CR"),
        (line({"llmhist": 2, "next_id": 1}), "format 2"),
        (line(HEADER) + b'{"id":1,"prompt":"","response":"","x":' + b"[" * 200 + b"]" * 200 + b"}\n", "200 levels"),
        (line(HEADER) + b"[" * 100_000 + b"\n", "200 levels"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_names_its_cause_and_is_never_nothing_found(tmp_path, content, cause):
    (tmp_path / "s.jsonl").write_bytes(content)
    result = run("find", "café", tmp_path / "s.jsonl")
    assert result.status == 2
    assert cause in result.err


def test_a_lone_surrogate_reads_as_the_replacement_character(home):
    write_session(home, "s", b'{"id":1,"prompt":"a\\ud83d \\ud83d\\ude00","response":"\\\\ud83d"}\n')
    assert pairs(History().session("s")) == [("a\ufffd 😀", "\\ud83d")]


@pytest.mark.parametrize(
    "garbage", [b"garbage\n", b"\0" * 9000 + b"\n", b"[1]\n", line({"prompt": "", "response": ""})]
)
def test_a_damaged_line_is_named_and_the_other_messages_are_served(home, garbage):
    path = write_session(home, "default", ("a", "x"), garbage, ("c", "x"))
    for args in (["list"], ["list", "--reverse"], ["find", "x"], ["show", "1-3"]):
        result = run(*args, "--refs")
        assert (result.status, sorted(result.lines)) == (2, ["default:1", "default:3"])
        assert f"{path}:3: damaged line" in result.err
    assert run("show", "3").status == 0
    assert run("show", "2").status == 2


def test_without_a_callback_damage_is_raised_after_the_other_messages(home):
    write_session(home, "s", ("a", ""), b"garbage\n", ("c", ""))
    seen = []
    with pytest.raises(ReadError) as raised:
        seen.extend(message.id for message in History().session("s"))
    assert (seen, raised.value.line) == ([1, 3], 3)


def test_a_damaged_header_does_not_hide_the_messages(home):
    path = write_session(home, "s", ("a", ""))
    path.write_bytes(path.read_bytes().replace(b'"next_id"', b"\0\0\0"))
    errors = []
    assert pairs(History(on_error=errors.append).session("s")) == [("a", "")]
    assert [error.line for error in errors] == [1]


def test_ids_that_do_not_rise_are_served_and_named(home):
    write_session(home, "default", record(5), record(2))
    result = run("list", "--refs")
    assert (result.status, result.lines) == (2, ["default:5", "default:2"])
    assert "id 2 follows id 5" in result.err


def test_seeking_agrees_with_a_scan_whatever_the_gaps_sizes_and_damage(home):
    rng = random.Random(1)
    for _ in range(12):
        ids = sorted(rng.sample(range(1, 120), rng.randint(0, 60)))
        items = []
        for id in ids:
            items.append(record(id, "x" * rng.choice([0, 50, 3000, 20_000, 300_000 * (rng.random() < 0.1)])))
            items += rng.choices([b"\n", b"junk\n", b"j" * 9000 + b"\n"], k=rng.choice([0, 0, 0, 1, 3]))
        write_session(home, "s", *items)
        session = History(on_error=lambda error: None).session("s")
        for _ in range(25):
            start, end = sorted(rng.sample(range(125), 2))
            expected = [id for id in ids if start <= id <= end]
            assert [m.id for m in session.messages(start_id=start, end_id=end)] == expected
            assert [m.id for m in session.messages(start_id=start, end_id=end, reverse=True)] == expected[::-1]
            assert [m.id for m in session.messages(end_id=end, last=3)] == [id for id in ids if id <= end][-3:]


@pytest.mark.parametrize(
    "action",
    [
        lambda session: session.get_message(9000),
        lambda session: list(session.messages(last=10)),
        lambda session: session.find_message("answer", start_id=19_990),
        lambda session: session.cursor().peek(),
        lambda session: session.append("a", "b"),
    ],
)
def test_seeking_reads_a_small_part_of_a_large_file(home, monkeypatch, action):
    path = write_session(home, "s", *[("q" * 200, "answer")] * 20_000)
    sizes, read_at = [], snapshot.read_at
    monkeypatch.setattr(snapshot, "read_at", lambda fd, size, offset: sizes.append(size) or read_at(fd, size, offset))
    assert action(History().session("s"))
    assert sum(sizes) < path.stat().st_size / 10


def test_a_line_past_the_limit_is_refused_by_name_and_survives_a_rewrite(home, monkeypatch):
    for module in (jsontext, records, snapshot):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 400_000)
    path = write_session(home, "s", ("a", ""), ("b" * 900_000, ""), ("c", ""))
    errors = []
    session = History(on_error=errors.append).session("s")
    assert pairs(session) == [("a", ""), ("c", "")]
    assert "limit of 64 MiB" in errors[0].cause
    session.trim(keep=1)
    assert line(record(2, "b" * 900_000, "")) in path.read_bytes()


def test_a_log_uses_its_own_ids_and_sessions_or_else_counts(tmp_path):
    log = tmp_path / "log.jsonl"
    own = [{}, {"id": 9, "session": "work"}, {"id": "chatcmpl-1", "timestamp": 1772357400}]
    log.write_bytes(b"".join(line({"prompt": "p", "response": "r", **fields}) for fields in own))
    session = Session(log)
    assert [str(message.ref) for message in session] == [f"{log}:1", "work:9", f"{log}:3"]
    assert session.get_message(3).to_dict()["timestamp"] == "2026-03-01T09:30:00Z"
    assert [session.get_first_message().id, session.get_next_message().id, session.get_next_message().id] == [1, 9, 3]
    with pytest.raises(NoMessageError):
        session.get_message(2)


def test_reading_creates_nothing(home, tmp_path):
    for args in (
        ["list"],
        ["find", "x"],
        ["show"],
        ["sessions"],
        ["stats"],
        ["doctor"],
        ["export"],
        ["next", "--peek"],
    ):
        run(*args)
    assert list(tmp_path.iterdir()) == []
    write_session(home, "default", ("x", "y"))
    before = sorted(tmp_path.rglob("*"))
    for args in (["list"], ["find", "x"], ["show"], ["check", "--secrets"], ["doctor"], ["redact", "x", "--dry-run"]):
        assert run(*args).status == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_a_history_stored_in_format_1_opens_whole(home):
    shutil.copytree(Path(__file__).parent / "format-1", home)
    history = History()
    session = history.session("work")
    lines = session.path.read_bytes().splitlines()
    assert [message.to_dict() for message in session] == [json.loads(each) | {"session": "work"} for each in lines[1:]]
    assert [message.marks for message in session] == [[], ["truncated", "new topic"], ["branch", "redacted"]]
    assert (session.title, session.system) == ("Café notes", "Be brief.")
    assert [summary.name for summary in history.sessions()] == ["work"]
    assert run("next", "-s", "work", "--refs").lines == ["work:5"]
    assert session.append("a", "b").id == 9
    assert history.session("gone").append("a", "b").id == 4
    assert "nothing to retry" not in run("send", "-s", "work", "--retry", "-m", "nowhere:x").err
    session.trim(keep=1)
    header = json.loads(session.path.read_bytes().splitlines()[0])
    assert header == json.loads(lines[0]) | {"next_id": 10, "dropped": ["0f1e2d3c4b5a6978", "8796a5b4c3d2e1f0"]}


@pytest.mark.parametrize("header", [line(HEADER), b""], ids=["session", "log"])
def test_a_message_that_shares_its_line_with_nuls_is_served(tmp_path, header):
    path = tmp_path / "s.jsonl"
    path.write_bytes(header + line(record(1)) + b"\0" * 9 + line(record(3, "third")) + line(record(4)))
    for args, ids in ((["list"], ["1", "3", "4"]), (["show", "3"], ["3"]), (["find", "third"], ["3"])):
        result = run(*args, "-s", path, "--format", "{id}")
        assert (result.status, result.lines, "NUL" in result.err) == (2, ids, True)


def test_a_damaged_header_still_keeps_ids_from_being_reused(home):
    path = write_session(home, "s", next_id=40)
    path.write_bytes(path.read_bytes().replace(b"}", b",}"))
    assert History().session("s").append("a", "b").id >= 40


@pytest.mark.parametrize(
    ("ids", "kept"),
    [([1, 2, 93, 4, 5], [1, 2, 4, 5]), ([1, 2, 3, 2], [1, 2, 3]), ([4, 4], [4]), ([1, 2, 1, 2], [1, 2])],
)
def test_repair_moves_the_fewest_messages_aside_and_reuses_no_id(home, ids, kept):
    write_session(home, "s", *(record(id, str(place)) for place, id in enumerate(ids)))
    assert not History().doctor(repair=True).errors
    session = History().session("s")
    assert [(message.id, message.prompt) for message in session] == [(id, str(ids.index(id))) for id in kept]
    assert session.append("a", "b").id == max(ids) + 1


def test_an_absurd_id_is_a_damaged_line(home):
    write_session(home, "default", record(1), record(int("9" * 4300)))
    assert run("append", "a", "b", "--refs").out == "default:3\n"


@pytest.mark.parametrize("pattern", ["café", r"caf\w", "caf[é]"])
def test_a_latin_1_line_that_could_match_is_named_in_a_large_session(home, pattern):
    write_session(home, "s", ("a", "b" * 300_000), line(record(2, "café")).decode().encode("latin-1"))
    result = run("find", pattern)
    assert (result.status, "not UTF-8" in result.err) == (2, True)
