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

    def seconds(runner, size):
        pieces = islice(cycle(text[start : start + PIECE] for start in range(0, len(text), PIECE)), size)
        with Server(openai_reply(*pieces)) as server:
            began = time.perf_counter()
            result = runner("send", "--base-url", server.url, "-m", "any", "--context", 0, "Go on", env=variables)
            assert result.status == 0, result
            return time.perf_counter() - began

    for place, runner in (("a pipe", run), ("a terminal", on_terminal)):
        rounds = [(seconds(runner, 30_000), seconds(runner, 3_000)) for _ in range(3)]
        yield ratio(f"`send` into {place}: 30,000 chunks / 3,000", *zip(*rounds, strict=True), most=10)
