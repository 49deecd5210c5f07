r"""Which raw lines could hold a match, so that the rest need not be decoded. It may pass too much, never too little.

A tree becomes a substring of JSON bytes, or an expression over them. A line with a `\u` or `\/` escape always passes,
so every other character has one spelling. Which characters a class holds, and which fold together, is asked of RE2, so
the two can't disagree over a Unicode version.
"""

from array import array
from collections.abc import Iterable
from functools import cache
from sys import byteorder
from typing import NamedTuple

from llmhist.pattern.engine import compile_source
from llmhist.pattern.matcher import Matcher
from llmhist.pattern.scanners import Scanner, by_expressions, by_substrings
from llmhist.pattern.tree import Char, Group, Item, OneOf, quote

_ESCAPES = {'"': rb"\"", "\\": rb"\\", "\b": rb"\b", "\f": rb"\f", "\n": rb"\n", "\r": rb"\r", "\t": rb"\t"}
# NULs are what a crash leaves in a file; such a line may have held anything.
_ALWAYS = (rb"\u", rb"\/", b"\0")
_ANYTHING = r"[^\n]*"
# A longer expression costs more to compile than it saves.
_MAX_ITEMS = 24
_MAX_COUNT = 8
_MAX_EXPRESSION = 20_000


def build(matchers: Iterable[Matcher]) -> Scanner | None:
    """A scanner that passes each line in which any of them could match; None if every line must be decoded."""
    cores: list[tuple[list[Item], bool]] = []
    for matcher in matchers:
        if matcher.regex.tree is None:
            return None
        cores += [(_core(branch), matcher.ignore_case) for branch in matcher.regex.tree.branches]
    if len(cores) == 1 and (needle := _only_spelling(*cores[0])):
        return by_substrings([*_ALWAYS, needle])
    expressions = [*map(_exactly, _ALWAYS), *(_sequence(*core) for core in cores)]
    return by_expressions(expressions) if all(expressions) and sum(map(len, expressions)) <= _MAX_EXPRESSION else None


class _Spellings(NamedTuple):
    """The ways in which one character of a set can stand in a line."""

    whole: frozenset[bytes]
    leads: frozenset[int] = frozenset()
    """First bytes of multi-byte characters too many to list."""

    def once(self) -> str:
        options = [_exactly(spelling) for spelling in self.whole if len(spelling) > 1]
        if single := [spelling[0] for spelling in self.whole if len(spelling) == 1]:
            options.append(_any_byte(single))
        if self.leads:
            options.append(_any_byte(self.leads) + r"[\x80-\xbf]{1,3}")
        return f"(?:{'|'.join(sorted(options))})"

    def many(self) -> str:
        continuations = range(0x80, 0xC0) if self.leads else ()
        return _any_byte({*b"".join(self.whole), *self.leads, *continuations}) + "*"


def _core(items: list[Item]) -> list[Item]:
    """The most telling short stretch of a sequence. Every match of the whole holds a match of any stretch."""
    starts = range(max(1, len(items) - _MAX_ITEMS + 1))
    stretches = (items[start : start + _MAX_ITEMS] for start in starts)
    core = max(stretches, key=lambda stretch: sum(item.least > 0 and type(item.atom) is Char for item in stretch))
    required = [index for index, item in enumerate(core) if item.least]
    if not required:
        return []
    core = core[required[0] : required[-1] + 1]
    for edge in (0, -1):
        core[edge] = core[edge]._replace(repeats=core[edge].least > _MAX_COUNT or _is_repeated_group(core[edge]))
    return core


def _is_repeated_group(item: Item) -> bool:
    return item.repeats and isinstance(item.atom, Group)


def _only_spelling(items: list[Item], ignore_case: bool) -> bytes | None:
    needle = b""
    for atom, least, repeats in items:
        if repeats or not isinstance(atom, Char) or len(spellings := _char(atom.char, ignore_case).whole) > 1:
            return None
        needle += min(spellings) * least
    return needle


def _sequence(items: list[Item], ignore_case: bool) -> str:
    return "".join(_item(item, ignore_case) for item in items)


def _item(item: Item, ignore_case: bool) -> str:
    if isinstance(item.atom, Group):
        branches = "|".join(_sequence(branch, ignore_case) for branch in item.atom.branches)
        return (f"(?:{branches})" if item.least and branches else "") + (_ANYTHING if item.repeats else "")
    spellings = _char(item.atom.char, ignore_case) if isinstance(item.atom, Char) else _set(item.atom, ignore_case)
    return spellings.once() * min(item.least, _MAX_COUNT) + (spellings.many() if item.repeats else "")


@cache
def _char(char: str, ignore_case: bool) -> _Spellings:
    if not ignore_case:
        return _Spellings(_spell([char]))
    # The Kelvin sign and the long s are all that fold into ASCII; no script with case lies past the second plane.
    alphabet = _characters(0, 0x80) + "\u212a\u017f" if char.isascii() else _characters(0, 0x20000)
    return _Spellings(_spell([char, *compile_source(quote(char), ignore_case).findall(alphabet)]))


@cache
def _set(atom: OneOf, ignore_case: bool) -> _Spellings:
    members = compile_source(atom.source, ignore_case)
    # The 4-byte characters are too many to ask about, and rare enough to let through.
    leads = {0xF0, 0xF1, 0xF2, 0xF3, 0xF4}
    for lead in range(0xC2, 0xF0):
        start, size = ((lead - 0xC0) << 6, 1 << 6) if lead < 0xE0 else ((lead - 0xE0) << 12, 1 << 12)
        if members.search(_characters(max(start, 0x80 if lead < 0xE0 else 0x800), start + size).encode()):
            leads.add(lead)
    # A line saved as Latin-1 must reach the decoder too.
    strays = {char.encode("cp1252") for char in members.findall(bytes(range(0x80, 0x100)).decode("cp1252", "ignore"))}
    return _Spellings(_spell(members.findall(_characters(0, 0x80))) | strays, frozenset(leads))


def _spell(chars: list[str]) -> frozenset[bytes]:
    spellings = {_ESCAPES.get(char) or char.encode() for char in chars}
    # A line saved as Latin-1 must reach the decoder, which names the fault, rather than be missed.
    spellings |= {char.encode("cp1252", "ignore") for char in chars if not char.isascii()}
    return frozenset(spellings - {b""})


@cache
def _characters(start: int, stop: int) -> str:
    """The characters in a range of code points, surrogates aside."""
    points = array("I", range(start, min(stop, 0xD800))) + array("I", range(max(start, 0xE000), stop))
    return points.tobytes().decode(f"utf-32-{byteorder[0]}e")


def _exactly(spelling: bytes) -> str:
    return "".join(rf"\x{byte:02x}" for byte in spelling)


def _any_byte(values: Iterable[int]) -> str:
    return "[" + "".join(rf"\x{value:02x}" for value in sorted(values)) + "]"
