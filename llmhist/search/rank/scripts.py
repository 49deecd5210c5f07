"""Unaccent a text only in the scripts that a query has, since that costs more than searching it."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from llmhist.search.rank.substrings import find_first_of
from llmhist.search.rank.words import unaccented


class _Scripts(NamedTuple):
    leads: bytes
    """The first bytes of their characters in UTF-8."""
    changing: str
    """A regex's class, with every character of theirs that unaccenting changes."""
    plain: str = ""
    """The rest of them."""


_LATIN = _Scripts(bytes([*range(0xC3, 0xCE), 0xE1]), "\xc0-\u036f\u1e00-\u1eff")
_OTHERS = (
    # Greek, Cyrillic and Armenian.
    _Scripts(
        bytes([*range(0xCD, 0xD7), 0xE1]), "\u0370-\u042f\u0439\u0450-\u058f\u1f00-\u1fff", "\u0430-\u0438\u043a-\u044f"
    ),
    # From Hebrew to the scripts of India, and Korean.
    _Scripts(bytes([*range(0xD6, 0xE2), *range(0xEA, 0xEE)]), "\u0590-\u1dff\uac00-\ud7a3"),
    # The curly apostrophe, symbols and Japanese kana.
    _Scripts(b"\xe2\xe3", "\u2000-\u30ff"),
)


class Unaccenter:
    def __init__(self, terms: Iterable[str]) -> None:
        letters = "".join(terms).replace("'", "\u2019")
        scripts = [_LATIN, *(each for each in _OTHERS if re.search(f"[{each.changing}{each.plain}]", letters))]
        self.leads = b"".join(each.leads for each in scripts)
        """A text that has none of these bytes is left as it is."""
        self._split = re.compile(f"([{''.join(each.changing for each in scripts)}])").split

    def encoded(self, text: str) -> bytes:
        """The text in UTF-8, unaccented."""
        data = text.encode(errors="replace")
        if len(data) == len(text) or find_first_of(data, self.leads) < 0:
            return data
        pieces = self._split(text)
        pieces[1::2] = map(_unaccented, pieces[1::2])
        return "".join(pieces).encode(errors="replace")


_unaccented = cache(unaccented)
