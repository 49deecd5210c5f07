"""Work that must take time in proportion to its input."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.rows import ratio
from tests.bench.timing import llmhist, race
from tests.program import write_session

ROUNDS = 5


def growth(data, tools):
    for work, make, size in (
        ("`redact -E`, five new matches in each titled session", _redact, 300),
        ("`export` of a message that is one long list, with a fence", _export, 30_000),
    ):
        with TemporaryDirectory() as folder:
            times = race(make(Path(folder, "large"), size * 10), make(Path(folder, "small"), size), rounds=ROUNDS)
        yield ratio(f"{work}: {size * 10:,} / {size:,}", *times, most=15)


def _redact(home, sessions):
    for number in range(sessions):
        addresses = " ".join(f"customer{number}x{each}@example.com" for each in range(5))
        write_session(home, f"chat-{number}", (addresses, "Noted."), title=f"Mail for customer {number}")
    return llmhist(home, "redact", "-E", r"\w+@example\.com", "--dry-run")


def _export(home, items):
    """The worst case: whether this fence is within the list depends on every line before it."""
    write_session(home, "default", ("A list", "1. item\n" * items + "   ```\n   cut"))
    return llmhist(home, "export")
