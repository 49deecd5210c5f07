r"""Which raw lines could hold a match, so that the rest need not be decoded. It may pass too much, never too little.

A line passes if it has a telling stretch of the pattern in its usual spelling, an escape that could stand for one of
that stretch's characters, or a NUL, which is what a crash leaves of a line that may have held anything.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import product
from math import log2

from llmhist.pattern import spellings
from llmhist.pattern.matcher import Matcher
from llmhist.pattern.scanners import Scanner, by_expressions, by_substrings
from llmhist.pattern.spellings import Spellings, any_byte, exactly
from llmhist.pattern.stretches import Atom, telling

_NUL = b"\0"
_MAX_NEEDLES = 2
_MAX_EXPRESSION = 20_000


def build(matchers: Iterable[Matcher], within: Callable[[str], bool] | None = None) -> Scanner | None:
    """A scanner that passes each line in which any of them could match; None if every line must be decoded.

    With `within`, it relies only on runs of the characters for which that holds.
    """
    stretches: set[tuple[Spellings, ...]] = set()
    for matcher in matchers:
        tree, ignore_case = matcher.regex.tree, matcher.ignore_case
        if not (found := tree and telling(tree, partial(_rarity, ignore_case, within))):
            return None
        stretches.update(tuple(spellings.of(atom, ignore_case) for atom in stretch) for stretch in found)
    escapes = {escape for stretch in stretches for each in stretch for escape in each.escapes}
    if needles := _needles(stretches):
        return by_substrings([_NUL, *needles, *escapes & {rb"\/"}], _escape_starts(escapes - {rb"\/"}))
    expressions = sorted("".join(each.expression() for each in stretch) for stretch in stretches)
    if sum(map(len, expressions)) > _MAX_EXPRESSION:
        return None
    return by_expressions([exactly(_NUL), *expressions, *_escape_expressions(escapes)])


@lru_cache(None, typed=True)
def _rarity(ignore_case: bool, within: Callable[[str], bool] | None, atom: Atom) -> float | None:
    """A rough guess, which only decides what is scanned for."""
    spelled = spellings.of(atom, ignore_case)
    if within and (spelled.leads or not all(map(within, spelled.chars))):
        return None
    share = 0.001 + sum(map(_share, spelled.chars))
    return -log2(share) if share < 0.9 else 0


def _share(char: str) -> float:
    """About how much of all text is this character."""
    return (
        0.15 if char == " " else 0.025 if "a" <= char <= "z" else 0.003 if char.isalnum() or char in ".,-\n" else 0.001
    )


def _needles(stretches: set[tuple[Spellings, ...]]) -> list[bytes]:
    """The stretches as substrings, if they are few and each has one usual spelling."""
    if any(len(each.usual) != 1 or each.leads or each.controls for stretch in stretches for each in stretch):
        return []
    needles = {b"".join(min(each.usual) for each in stretch) for stretch in stretches}
    shortest = [needle for needle in needles if not any(other in needle for other in needles - {needle})]
    return shortest if len(shortest) <= _MAX_NEEDLES else []


def _escape_starts(escapes: set[bytes]) -> set[bytes]:
    r"""A few substrings that cover these `\u` escapes, and cover a control character's only if that is among them."""
    starts = (
        escape[: 5 if escape.startswith(rb"\u00") else 4 if escape.startswith(rb"\u0") else 3] for escape in escapes
    )
    return {rb"\u" + bytes(digits) for start in starts for digits in product(*map(_either_case, start[2:]))}


def _escape_expressions(escapes: set[bytes]) -> list[str]:
    last_bytes = defaultdict(set)
    for escape in escapes:
        last_bytes[escape[:-1]] |= _either_case(escape[-1])
    return [
        exactly(start[:2]) + "".join(map(any_byte, [*map(_either_case, start[2:]), last]))
        for start, last in sorted(last_bytes.items())
    ]


def _either_case(digit: int) -> set[int]:
    return {digit, *bytes([digit]).upper()}
