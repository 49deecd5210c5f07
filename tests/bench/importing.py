"""`import`, of one huge export and of many transcripts."""

import shutil
from functools import partial

from tests.bench.data import TURNS
from tests.bench.rows import Row, ratio
from tests.bench.timing import llmhist, race

TRANSCRIPTS = 2000


def importing(data, tools):
    home = data.folder / "imported"
    clear = partial(shutil.rmtree, home, ignore_errors=True)
    large, small = (llmhist(home, "import", data.chatgpt_export(size), prepare=clear) for size in (10**9, 10**8))
    yield ratio("`import` of a one-line ChatGPT export: 1 GB / 100 MB", *race(large, small, rounds=1), most=12)
    yield Row("Peak memory of that 1 GB import", large.megabytes(), "MB", most=300)

    folder, messages = data.transcripts(TRANSCRIPTS), TRANSCRIPTS * TURNS
    summary = "Added {}; 0 updated, {:,} unchanged, 0 skipped".format
    added = f"{messages:,} messages to {TRANSCRIPTS:,} sessions"
    first = llmhist(home, "import", folder, expected=summary(added, 0), prepare=clear)
    again = llmhist(home, "import", folder, expected=summary("0 messages", messages))
    first_time, second_time = race(first, again, rounds=3)
    yield ratio("`import` of 2,000 transcripts: again / the first time", second_time, first_time, most=0.1)
    clear()
