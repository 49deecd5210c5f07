"""The two ways of picking lines from a block of bytes. Each gives None where its library is missing or refuses."""

from collections.abc import Callable, Collection, Sequence
from threading import Lock

Scanner = Callable[[bytes], list[int]]
"""Gives the offset just past each line that it picks, in order. Bytes after the last LF are left out."""

# Where matches are denser than this, hearing of each takes longer than decoding the lines.
_BYTES_A_MATCH = 128
_FREE_MATCHES = 256


def by_expressions(expressions: Sequence[str]) -> Scanner | None:
    """Pick the lines in which any of these byte expressions matches. Where matches abound, it may pick others too."""
    try:
        import hyperscan
    except ImportError:
        return None
    database = hyperscan.Database()
    try:
        database.compile([expression.encode() for expression in expressions])
    except hyperscan.error:
        return None
    # A database has one scratch space, which two threads can't share.
    lock = Lock()

    def scan(block: bytes) -> list[int]:
        found: list[int] = []
        most = _FREE_MATCHES + len(block) // _BYTES_A_MATCH

        def take(_id: int, _start: int, end: int, _flags: int, _context: object) -> bool:
            found.append(end)
            return len(found) > most

        try:
            with lock:
                database.scan(block, take)
        except hyperscan.ScanTerminated:
            return every_line(block)
        ends, end = [], 0
        for match_end in sorted(found):
            if match_end > end:
                if not (end := block.find(b"\n", match_end - 1) + 1):
                    break
                ends.append(end)
        return ends

    return scan


def by_substrings(needles: Sequence[Sequence[bytes]], escapes: Collection[bytes] = ()) -> Scanner | None:
    r"""Pick the lines that hold all the needles of any one list. Each list takes a pass, for its first needle.

    The `escapes` pick a line too. They begin with `\u`, so in most blocks one pass rules them all out.
    """
    try:
        from stringzilla import find
    except ImportError:
        return None
    usual = [(first, others) for first, *others in needles]
    with_escapes = [*usual, *((escape, []) for escape in escapes)]

    def scan(block: bytes) -> list[int]:
        ends = set()
        for first, others in with_escapes if escapes and find(block, rb"\u") >= 0 else usual:
            end = 0
            while (start := find(block, first, end)) >= 0 and (end := block.find(b"\n", start) + 1):
                begin = block.rfind(b"\n", 0, start) + 1 if others else 0
                if not others or all(find(block, other, begin, end) >= 0 for other in others):
                    ends.add(end)
        return sorted(ends)

    return scan


def every_line(block: bytes) -> list[int]:
    ends, end = [], 0
    while end := block.find(b"\n", end) + 1:
        ends.append(end)
    return ends
