"""Narrow a prefilter to the prompt and the response, since calls are most of the bytes of an agent's message."""

from llmhist.pattern.scanners import Scanner, by_substrings

# In JSON these bytes can't lie within a string, so a prompt or response that follows them has its key after them too.
_CALLS = b',"tools":['
_KEYS = (b'"prompt"', b'"response"')
_ESCAPED_LETTERS = (rb"\u006", rb"\u007")


def outside_calls(scan: Scanner) -> Scanner:
    """As `scan`, less the lines that it picks only for what follows the start of their calls."""
    if (may_hold_text := by_substrings([[each] for each in (*_KEYS, b"\0")], _ESCAPED_LETTERS)) is None:
        return scan
    from stringzilla import find

    def is_kept(block: bytes, start: int, end: int) -> bool:
        cut = find(block, _CALLS, start, end)
        return cut < 0 or bool(scan(block[start:cut] + b"\n") or may_hold_text(block[cut:end]))

    def narrowed(block: bytes) -> list[int]:
        ends = scan(block)
        if not ends or find(block, _CALLS) < 0:
            return ends
        return [end for end in ends if is_kept(block, block.rfind(b"\n", 0, end - 1) + 1, end)]

    return narrowed
