"""The two ways of picking lines from a block of bytes. Each gives None where its library is missing or refuses."""

from collections.abc import Callable, Sequence
from threading import Lock

Scanner = Callable[[bytes], list[int]]
"""Gives the offset just past each line that it picks, in order. Bytes after the last LF are left out."""


def by_expressions(expressions: Sequence[str]) -> Scanner | None:
    """Pick the lines in which any of these byte expressions matches."""
    try:
        import hyperscan
    except ImportError:
        return None
    database = hyperscan.Database()
    try:
        # Running on to the line's end makes one report a line, however many matches it holds.
        database.compile([rf"{expression}[^\n]*\n".encode() for expression in expressions])
    except hyperscan.error:
        return None
    # A database has one scratch space, which two threads can't share.
    lock = Lock()

    def scan(block: bytes) -> list[int]:
        ends: set[int] = set()
        with lock:
            database.scan(block, lambda _id, _start, end, _flags, _context: ends.add(end))
        return sorted(ends)

    return scan


def by_substrings(needles: Sequence[bytes]) -> Scanner | None:
    """Pick the lines that hold any of these. With a pass for each, it beats an expression only if they are few."""
    try:
        from stringzilla import find
    except ImportError:
        return None

    def scan(block: bytes) -> list[int]:
        ends = set()
        for needle in needles:
            end = 0
            while (start := find(block, needle, end)) >= 0 and (end := block.find(b"\n", start) + 1):
                ends.add(end)
        return sorted(ends)

    return scan
