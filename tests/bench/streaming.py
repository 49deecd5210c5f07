"""`send`, on a reply that comes in very many pieces."""

import time
from itertools import cycle, islice

from tests.bench.rows import ratio
from tests.program import on_terminal, run
from tests.servers import Server, openai_reply

PIECE = 4


def streaming(data, tools):
    variables = {"LLMHIST_HOME": str(data.folder / "sent")}
    text = "\n\n".join(pair["response"] for pair in data.pairs[:200])

    def words(size):
        return islice(cycle(text[start : start + PIECE] for start in range(0, len(text), PIECE)), size)

    def seconds(runner, pieces):
        with Server(openai_reply(*pieces)) as server:
            began = time.perf_counter()
            result = runner("send", "--base-url", server.url, "-m", "any", "--context", 0, "Go on", env=variables)
            assert result.status == 0, result
            return time.perf_counter() - began

    for place, runner in (("a pipe", run), ("a terminal", on_terminal)):
        rounds = [(seconds(runner, words(30_000)), seconds(runner, words(3_000))) for _ in range(3)]
        yield ratio(f"`send` into {place}: 30,000 chunks / 3,000", *zip(*rounds, strict=True), most=10)

    for held, start, end in (("reasoning", "<think>", "</think>Yes"), ("leading spaces", " ", "Yes")):
        rounds = [[seconds(run, [start, *[" " * 1000] * size, end]) for size in (20_000, 2_000)] for _ in range(3)]
        yield ratio(f"`send` with {held} held back: 20 MB / 2 MB", *zip(*rounds, strict=True), most=10)
