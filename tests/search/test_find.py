import json
import lzma
import os
import random
import re
import subprocess
import sys

import pytest

from llmhist import History
from llmhist.reading import sweep
from tests.pattern import reference
from tests.program import HEADER, line, record, run, write_session
from tests.shared import DATA, needs_data

# Each with a Python regex that means the same on this corpus.
CORPUS_QUERIES = [
    (["kubernetes"], "kubernetes"),
    (["-i", "KUBERNETES"], "(?i)kubernetes"),
    (["-i", "привет"], "(?i)привет"),
    (["数据"], "数据"),
    (["-F", '")\n'], r'"\)\n'),
    (["-F", "\\frac"], r"\\frac"),
    ([r"\d\d\d-\d\d\d\d"], r"\d\d\d-\d\d\d\d"),
    ([r"[a-z]+@[a-z]+\.com"], r"[a-z]@[a-z]+\.com"),
    (["^Sure.*```$"], r"(?s)\ASure.*```\Z"),
    (["-E", r"(TODO|FIXME):? \S{4}"], r"(TODO|FIXME):? \S{4}"),
]


@pytest.fixture
def in_small_parts(monkeypatch):
    """Small files take the path of large ones: the prefilter, and many parts."""
    monkeypatch.setattr(sweep, "PREFILTER_BYTES", 0)
    monkeypatch.setattr(sweep, "PART_BYTES", 700)


@needs_data
def test_find_on_the_real_corpus_equals_a_naive_search_as_a_log_and_as_a_session(home, tmp_path):
    log = tmp_path / "corpus.jsonl"
    log.write_bytes(lzma.decompress((DATA / "corpus.jsonl.xz").read_bytes()))
    rows = [json.loads(each) for each in log.read_bytes().split(b"\n") if each]
    write_session(home, "corpus", *(record(id, **row) for id, row in enumerate(rows, 1)))
    for args, regex in CORPUS_QUERIES:
        search = re.compile(regex).search
        expected = [str(id) for id, row in enumerate(rows, 1) if search(row["prompt"]) or search(row["response"])]
        assert expected, args
        assert run("find", *args, "--format", "{id}").lines == expected, args
        assert run("find", *args, log, "--format", "{id}").lines == expected, args
    result = run("find", "a[0]", "-c")
    assert result.lines == ["8"]
    assert "as plain text it is in 12 messages" in result.err


def test_a_search_in_parts_through_the_prefilter_equals_the_reference(home, in_small_parts):
    rng, found = random.Random(7), 0
    (home / "sessions").mkdir(parents=True)
    for _ in range(40):
        pattern, regex, sample = reference.pattern(rng)
        if not pattern.strip(" \t\r\n"):
            continue
        expected = []
        for name in "abc":
            texts = [reference.text(rng) + rng.choice(["", sample]) for _ in range(rng.choice([0, 3, 40]))]
            lines = [reference.json_line(rng, record(id, "\0", text)) for id, text in enumerate(texts, 1)]
            (home / "sessions" / f"{name}.jsonl").write_bytes(
                (line(HEADER) + b"".join(lines))[: rng.choice([-1, None])]
            )
            expected += [(name, id) for id, text in enumerate(texts, 1) if regex.search(text)]
        options = {"regex": True, "side": "response"}
        assert [hit.message.ref for hit in History().find(pattern, **options)] == expected, pattern
        assert [hit.message.ref for hit in History().find(pattern, reverse=True, **options)] == expected[::-1]
        assert History().find(pattern, **options).count() == len(expected)
        found += len(expected)
    assert found > 300


def test_only_the_lines_that_pass_the_prefilter_are_decoded(home, in_small_parts):
    pytest.importorskip("hyperscan")
    write_session(home, "s", ("needle", ""), b"other garbage\n", b"garbage with a needle\n", b"\0\0\0\n")
    errors = []
    assert History(on_error=errors.append).find("needle").count() == 1
    assert [error.line for error in errors] == [4, 5]


def test_the_note_on_a_regexs_own_text_survives_the_prefilter(home, in_small_parts):
    write_session(home, "s", ("a0", ""), ("a[0]", ""))
    search = History().find("a[0]")
    assert [hit.message.id for hit in search] == [1]
    assert "it is in 1 message that the regex didn't match" in search.notes[0]


def test_without_a_prefilter_the_results_are_the_same(home, in_small_parts, monkeypatch):
    write_session(home, "s", *[("hay", ""), ("needle", "")] * 30)
    for library in ("hyperscan", "stringzilla"):
        monkeypatch.setitem(sys.modules, library, None)
    for pattern in ("needle", "ne+dle"):
        assert [hit.message.id for hit in History().find(pattern)] == list(range(2, 61, 2))


def test_a_cancelled_search_stops_early_and_quietly(home, in_small_parts):
    write_session(home, "s", *[("C++", "")] * 100)
    search = History().find("C++")
    next(search)
    search.cancel()
    assert len(list(search)) < 20


PARALLEL = """
import os, sys
from llmhist.reading.parallel import ordered_map
parent = os.getpid()
def work(task):
    if task == int(sys.argv[1]) and os.getpid() != parent:
        os.kill(os.getpid(), 9)
    return task, os.getpid() != parent, "x" * 100_000
results = list(ordered_map(work, range(40)))
assert [task for task, _, _ in results] == list(range(40))
abandoned = ordered_map(work, range(40))
next(abandoned), next(abandoned), abandoned.close()
try:
    os.wait()
except ChildProcessError:
    print(sum(forked for _, forked, _ in results))
"""


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing is forked here")
def test_workers_keep_the_order_leave_no_process_and_may_die():
    whole, after_a_death = (
        int(subprocess.check_output([sys.executable, "-c", PARALLEL, task])) for task in ("-1", "2")
    )
    assert after_a_death < whole >= 19
