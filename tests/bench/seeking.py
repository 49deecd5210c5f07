"""The commands whose time must not follow the session's size."""

import os
import sys
from functools import partial

from tests.bench.data import session_file
from tests.bench.rows import ratio
from tests.bench.searching import LARGE
from tests.bench.timing import Job, llmhist, race
from tests.servers import Server, openai_reply

SHORT = 20
ROUNDS = 41
NO_OP = "import typer; typer.run(lambda: None)"


def seeking(data, tools):
    # The short session holds the long one's last messages, so both print the same text.
    homes = {LARGE: data.history(LARGE), SHORT: data.history(SHORT, skip=LARGE - SHORT)}
    with Server(openai_reply("An answer.")) as server:
        long, short = (_jobs(home, size, server.url) for size, home in homes.items())
        try:
            for name in long:
                times = race(long[name], short[name], rounds=ROUNDS)
                yield ratio(f"`{name}`: at 1,000,000 messages / at 20", *times, most=1.2)
        finally:
            for jobs in (long, short):
                jobs["send"].prepare()
    times = race(long["show ID"], Job([sys.executable, "-c", NO_OP]), rounds=ROUNDS)
    yield ratio("`show ID` / a Typer program that does nothing", *times, most=1.5)


def _jobs(home, size, url):
    near = size - 10
    cursor = home / "state/sessions/default/default.cursor"
    cursor.parent.mkdir(parents=True, exist_ok=True)
    take_back = partial(os.truncate, session_file(home), session_file(home).stat().st_size)
    send = ["send", "--base-url", url, "-m", "any", "--format", "{id}", "A question"]
    return {
        "show ID": llmhist(home, "show", near),
        "next": llmhist(home, "next", prepare=partial(cursor.write_text, f'{{"id":{near}}}')),
        "list --last 10": llmhist(home, "list", "--last", 10),
        "find --start-id": llmhist(home, "find", "--start-id", near, "."),
        "send": llmhist(home, *send, expected=str(size + 1), prepare=take_back),
    }
