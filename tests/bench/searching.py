"""`find`, `check` and `browse`, beside jq, llm and ripgrep."""

import json
import sys
from functools import cache
from statistics import geometric_mean
from subprocess import run

from tests.bench.data import session_file
from tests.bench.rows import Row, ratio
from tests.bench.timing import Job, llmhist, race

SMALL, LARGE = 100_000, 1_000_000
WORD = ("kubernetes",)
QUERIES = [WORD, ("-i", "kubernetes"), ("function",), (r"[a-z]+@[a-z]+\.com",)]
# ripgrep is unusually slow on this one, so it would flatter the mean.
APART = (r"\d\d\d-\d\d\d\d",)
JQ_COUNT = "reduce (inputs | select(.id and any(.prompt, .response; contains($word)))) as $m (0; . + 1)"


def rivals(data, tools):
    home = data.history(SMALL)
    jq = Job(["jq", "-n", "--arg", "word", *WORD, JQ_COUNT, session_file(home)], expected=_total(data, WORD, SMALL))
    llm_home = data.llm_home(SMALL, tools / "llm/bin/python")
    llm = Job([tools / "llm/bin/llm", "logs", "-q", *WORD], {"LLM_USER_PATH": llm_home})
    if WORD[0] not in llm.output().lower():
        sys.exit("llm found nothing")
    times = race(
        _count(data, WORD, home, SMALL),
        llmhist(home, "find", *WORD),
        jq,
        llm,
        _count(data, WORD, data.history(SMALL, sessions=5000), SMALL),
        llmhist(home, "check", "--secrets", statuses=(0, 1)),
    )
    counting, printing, by_jq, by_llm, spread, checking = times
    yield ratio("100,000 messages: jq / `find -c kubernetes`", by_jq, counting, least=10)
    yield ratio("100,000 messages: `llm logs -q` / `find -c kubernetes`", by_llm, counting, least=5)
    yield ratio("100,000 messages: `llm logs -q` / `find kubernetes`, printing every hit", by_llm, printing)
    yield ratio("100,000 messages: in 5,000 sessions / in one", spread, counting, most=2)
    yield ratio("100,000 messages: `check --secrets` / jq's search for a word", checking, by_jq, most=1)


def ripgrep(data, tools):
    home, rows = data.history(LARGE), []
    for query in (*QUERIES, APART):
        theirs = Job([tools / "ripgrep/bin/rg", "--no-config", "-c", *query, session_file(home)])
        times = race(_count(data, query, home, LARGE), theirs, rounds=7)
        work = f"1,000,000 messages: `find -c {' '.join(query)}` / ripgrep"
        rows.append(ratio(work, *times, most=None if query is APART else 2))
        yield rows[-1]
        if query is QUERIES[-1]:
            yield Row("Their geometric mean", geometric_mean(row.value for row in rows), "×", most=1.5)


def colour_codes(data, tools):
    for query in QUERIES:
        jobs = (_count(data, query, data.history(LARGE, coloured=coloured), LARGE) for coloured in (True, False))
        work = f"1,000,000 messages: `find -c {' '.join(query)}`, with colour codes in every response / without"
        yield ratio(work, *race(*jobs, rounds=7), most=1.2)


def memory(data, tools):
    home = data.history(LARGE)
    for arguments in (["find", "-c", *WORD], ["find", "--refs", "."], ["list", "--json"]):
        peak = llmhist(home, *arguments).megabytes()
        yield Row(f"1,000,000 messages: peak memory of `{' '.join(arguments)}`", peak, "MB", most=150)


def linear(data, tools):
    jobs = (
        llmhist(data.run_of_a(length), "find", "-c", ".*a.*a.*a.*b", expected="0", statuses=(1,))
        for length in (50_000_000, 5_000_000)
    )
    yield ratio("`.*a.*a.*a.*b`: on 50 million `a`s / on 5 million", *race(*jobs), most=10)


def browse(data, tools):
    home = data.history(SMALL)
    for word in ("kubernetes", "function"):
        measured = json.loads(Job([sys.executable, "-m", "tests.bench.browse", word], {"LLMHIST_HOME": home}).output())
        (whole,) = race(_count(data, (word,), home, SMALL), rounds=len(measured["first_results_seconds"]))
        work = f"100,000 messages: `browse`'s first results for `{word}` / `find -c`"
        yield ratio(work, measured["first_results_seconds"], whole, most=1)
    yield Row("100,000 messages: peak memory of `browse`", measured["peak_mb"], "MB", most=150)


def _count(data, query, home, size):
    return llmhist(home, "find", "-c", *query, expected=_total(data, query, size))


def _total(data, query, size):
    """How many messages jq finds in a history of this size, which is the corpus over and over."""
    matches = _by_jq(data, query)
    rounds, rest = divmod(size, len(matches))
    return str(rounds * sum(matches) + sum(matches[:rest]))


@cache
def _by_jq(data, query):
    program = "any(.prompt, .response; test($pattern; $flags))"
    command = ["jq", "--arg", "pattern", query[-1], "--arg", "flags", "i" * ("-i" in query), program]
    return [
        answer == b"true" for answer in run(command, input=data.text, capture_output=True, check=True).stdout.split()
    ]
