"""A large database of Cursor's: the memory that importing it takes, and a refresh beside that import."""

import shutil
import sys
from functools import partial
from itertools import count, cycle
from statistics import median

from tests.bench.rows import Row
from tests.bench.transcripts import as_user
from tests.importers.editors.editor_sources import CURSOR, bubble, composer, put, tool_bubble

# A real bubble has about 1,500 bytes of such settings, beside its text.
_SETTINGS = {f"anUnusedSetting{number}": [] for number in range(58)}


def cursor_database(data, tools, size=10**9):
    user, home = data.folder / "cursor-user", data.folder / "cursor-history"
    clear = partial(shutil.rmtree, home, ignore_errors=True)
    try:
        bubbles = _fill(user / CURSOR, data, size)
        whole = as_user(user, home, "import", "--follow")
        whole.prepare = clear
        yield Row(f"Peak memory, importing a Cursor database of {size / 1e9:g} GB", whole.megabytes(), "MB", most=300)
        seconds = whole.seconds()
        refresh = as_user(user, home)
        refresh.command = [sys.executable, "-c", "import llmhist; print(len(llmhist.History().refresh()))"]
        refresh.expected = "1"

        def add_message():
            bubbles.extend([bubble(1, "a new turn"), bubble(2, "Done.")])
            put(user / CURSOR, composer(bubbles, "00000"))

        refresh.prepare = add_message
        taken = median(refresh.seconds() for _ in range(5))
        as_user(user, home, "find", "-cF", "a new turn", "--no-refresh", expected="5").seconds()
        basis = f"{seconds * 1000:,.0f} / {taken * 1000:,.0f} ms"
        yield Row("That import / a refresh after one new message", seconds / taken, "×", basis, least=20)
    finally:
        shutil.rmtree(user, ignore_errors=True), clear()


def _fill(path, data, size):
    """Chats of ten prompts with ten calls each, and nothing else. Return the first one's bubbles."""
    pairs, first = cycle(data.pairs), []
    for number in count():
        bubbles = []
        for step, pair in zip(range(100), pairs, strict=False):
            bubbles += [bubble(1, pair["prompt"])] * (step % 10 == 0)
            result = {"output": pair["response"] * 2}
            bubbles += [bubble(2, "Next."), tool_bubble("run_terminal_command_v2", {"command": f"make {step}"}, result)]
        bubbles = [each | _SETTINGS for each in bubbles]
        first = first or bubbles
        put(path, composer(bubbles, f"{number:05}", name=f"Chat {number}"))
        if path.stat().st_size >= size:
            break
    return first
