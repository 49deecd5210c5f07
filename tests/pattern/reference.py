"""Random patterns, each built together with a Python regex that means the same. It shares no code with the product."""

import json
import re
import unicodedata
from functools import partial

ALPHABET = list("aabbckKsS019_ -/\\\"'.+*[]^$|()?{}\n\t\r\f\b\x01\x7f\x85\xa0éÉßſKσςΣдД٣३数😀𐐀𐐨\u0301\u2028\ufffd")
WHITE_SPACE = set("\t\n\v\f\r \x85\xa0\u2028")
SHORTHANDS = {
    "d": lambda char: unicodedata.category(char) == "Nd",
    "w": lambda char: unicodedata.category(char)[0] in "LM" or unicodedata.category(char) in ("Nd", "Pc"),
    "s": lambda char: char in WHITE_SPACE,
}
CASES = ["aA", "bB", "cC", "kKK", "sSſ", "éÉ", "σςΣ", "дД", "𐐀𐐨"]
TEXT_ALPHABET = sorted({*ALPHABET, *"".join(CASES)})

_ATOMS = [
    *((char, char) for char in 'aabkks "/éσд数😀\x1b'),
    *((".", 'a"\n\x1bé数😀/'), (r"\w", "aK_é数"), (r"\d", "7٣３"), (r"\s", " \n\v\xa0"), ("[a-k]", "abk")),
    *((r"\n", "\n"), (r"\\", "\\"), ("[^a]", "b\x01σ"), ("[é数]", "é数"), (r"\b", [""])),
]
_QUANTIFIERS = [("+", [1, 1, 2, 3]), ("*", [0, 1, 2]), ("?", [0, 1]), ("{2}", [2]), ("{1,3}", [1, 3]), ("+?", [1, 2])]


def text(rng, longest=12):
    pool = rng.sample(TEXT_ALPHABET, rng.randint(1, 6)) + list("ab")
    return "".join(rng.choices(pool, k=rng.randint(0, longest)))


def pattern(rng, ignore_case=False, extended=False):
    """The pattern, the reference regex over TEXT_ALPHABET, and a text that it is likely to match."""
    ours, theirs, sample = _sequence(rng, ignore_case, depth=2 if extended else 0)
    if extended and rng.random() < 0.3:
        other = _sequence(rng, ignore_case, depth=1)
        return f"{ours}|{other[0]}", re.compile(f"{theirs}|{other[1]}"), rng.choice([sample, other[2]])
    if rng.random() < 0.15:
        ours, theirs = "^" + ours, r"\A" + theirs
    if rng.random() < 0.15:
        ours, theirs = ours + "$", theirs + r"\Z"
    return ours, re.compile(theirs), sample


def nested_pattern(rng, depth=2):
    """An extended pattern that is rich in groups and quantifiers, and a function that makes a text that it matches."""
    source, makers = "", []
    for _ in range(rng.randint(1, 4)):
        if depth and rng.random() < 0.4:
            branches = [nested_pattern(rng, depth - 1) for _ in range(rng.randint(1, 3))]
            atom, choices = f"({'|'.join(each for each, _ in branches)})", [make for _, make in branches]
        else:
            atom, members = rng.choice(_ATOMS)
            choices = [partial(str, char) for char in members]
        quantifier, counts = rng.choice(_QUANTIFIERS) if rng.random() < 0.35 else ("", [1])
        source += atom + quantifier
        makers.append((choices, counts))
    return source, lambda: "".join(rng.choice(each)() for each, counts in makers for _ in range(rng.choice(counts)))


def json_line(rng, record):
    """The record as some JSON writer might spell it."""
    rate = rng.choice([0, 0, 0, 0.1, 1])

    def spell(char):
        if rng.random() < rate:
            units = char.encode("utf-16-be").hex()
            escapes = [units[start : start + 4] for start in range(0, len(units), 4)]
            return "\\/" if char == "/" else "".join("\\u" + rng.choice([unit, unit.upper()]) for unit in escapes)
        return json.dumps(char, ensure_ascii=False)[1:-1]

    def value(item):
        return f'"{"".join(map(spell, item))}"' if isinstance(item, str) else json.dumps(item)

    space = rng.choice(["", " "])
    fields = [f'"{key}":{space}{value(item)}' for key, item in rng.sample(sorted(record.items()), len(record))]
    return ("{" + f",{space}".join(fields) + "}" + rng.choice(["\n", "\r\n"])).encode()


def _sequence(rng, ignore_case, depth):
    ours = theirs = sample = ""
    for _ in range(rng.choice([1, 2, 2, 3, 3, 4, 5, 30])):
        quantifiers = {"": 1, "*": rng.randint(0, 2), "+": rng.randint(1, 3)}
        if depth:
            quantifiers |= {"?": rng.randint(0, 1), "{2}": 2, "{1,3}": 3, "{0}": 0, "{10}": 10, "+?": 2}
        quantifier = rng.choice(list(quantifiers)) if rng.random() < 0.25 else ""
        if depth > 1 and rng.random() < 0.2:
            # Each branch starts with a plain letter: engines differ on repeating what can be empty.
            branches = [_item(rng, ignore_case) for _ in range(rng.randint(1, 3))]
            letter = "[aA]" if ignore_case else "a"
            ours += f"({'|'.join('a' + branch[0] for branch in branches)}){quantifier}"
            theirs += f"(?:{'|'.join(letter + branch[1] for branch in branches)}){quantifier}"
            members = ["a" + char for branch in branches for char in branch[2]]
        else:
            item, regex, members = _item(rng, ignore_case)
            ours, theirs = ours + item + quantifier, theirs + regex + quantifier
        sample += "".join(rng.choices(members or [""], k=quantifiers[quantifier]))
    return ours, theirs, sample


def _item(rng, ignore_case):
    kind = rng.random()
    negated = False
    if kind < 0.08:
        source, members = ".", set(TEXT_ALPHABET)
    elif kind < 0.8:
        source, members = _member(rng, ranges=False)
    else:
        parts = [_member(rng, ranges=True) for _ in range(rng.randint(1, 3))]
        negated = rng.random() < 0.3
        source = f"[{'^' * negated}{''.join(part for part, _ in parts)}]"
        members = set().union(*(chars for _, chars in parts))
    if ignore_case:
        members |= {char for case in CASES if members & set(case) for char in case}
    chosen = sorted(set(TEXT_ALPHABET) - members if negated else members)
    return source, f"[{re.escape(''.join(chosen))}]" if chosen else r"[^\s\S]", chosen


def _member(rng, ranges):
    if rng.random() < 0.2:
        name = rng.choice("dwsDWS")
        return "\\" + name, {char for char in TEXT_ALPHABET if SHORTHANDS[name.lower()](char) == name.islower()}
    if ranges and rng.random() < 0.3:
        low, high = rng.choice(["ac", "09", "az", "ая", "一龥", "😀😏"])
        return f"{low}-{high}", {char for char in TEXT_ALPHABET if low <= char <= high}
    char = rng.choice(ALPHABET)
    escapes = {"\n": r"\n", "\t": r"\t", "\r": r"\r"}
    return escapes.get(char) or ("\\" + char if char in " -\\.+*[]^$|()?{}" else char), {char}
