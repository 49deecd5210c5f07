"""Fold away case and accents, split text into words, and stem them."""

import re
import unicodedata
from os.path import commonprefix

import Stemmer

from llmhist.search.rank.english import FORMS

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Scripts whose words are not set apart by spaces, and Korean, which joins its particles on."""
_ACCENTS = dict.fromkeys(range(0x300, 0x370), "") | str.maketrans("øłđħıς’", "oldhiσ'")
_CAMEL_CASE = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class _Folds(dict[int, str]):
    def __missing__(self, point: int) -> str:
        if 0x3100 <= point < 0xAC00 or point > 0xD7A3:
            return chr(point)  # Chinese characters, emoji and the like are matched as they stand.
        letters = unicodedata.normalize("NFD", chr(point))
        folded = "".join(each if each.isascii() else each.casefold() for each in letters)
        self[point] = folded.translate(_ACCENTS)
        return self[point]


_FOLDS = _Folds()


def unaccented(text: str) -> str:
    """As `folded`, but A to Z keep their case, which shows where the parts of a CamelCase word begin."""
    return text.translate(_FOLDS)


def folded(text: str) -> str:
    """In lower case, decomposed, and without accents."""
    return unaccented(text).lower()


def camel_case_parts(word: str) -> list[str]:
    return _CAMEL_CASE.split(word)


def stem(word: str) -> str:
    """The stem of a folded word, by the rules of Russian if it is in Cyrillic, else of English."""
    if "а" <= word[:1] <= "я":
        # Folding made и of й, which the endings need.
        return str(Stemmer.Stemmer("russian", 0).stemWord(re.sub("(?<=[аеиоуыэюя])и", "й", word))).replace("й", "и")
    return str(Stemmer.Stemmer("english", 0).stemWord(FORMS[word][0] if word in FORMS else word))


def beginnings(word: str) -> list[str]:
    """What the forms of a folded word begin with: `flak` for `flaky`, and `buy` or `bought` for `buying`."""
    its_stem = stem(word)
    forms = FORMS.get(word) or FORMS.get(its_stem) or [commonprefix([word, its_stem])]  # noqa: RUF071
    plain = forms[0] if len(forms[0]) > 1 else word
    # An ending can replace the last vowel: making, tries.
    found = [plain[:-1] if len(plain) > 2 and re.search("[^aeiou][eiy]$", plain) else plain]
    for form in forms[1:]:
        if not form.startswith(tuple(found)):
            found.append(form)
    return found
