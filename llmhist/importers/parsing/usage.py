"""Token counts, from each source's keys to ours: `input_tokens` includes `cached_tokens`, and the unknown is absent."""

from collections.abc import Iterable

Usage = dict[str, int]


def usage(counts: object, input: str, output: str, cached: str = "") -> Usage | None:
    """Read counts by their keys. Dots lead into objects, and `+` adds keys up.

    So where a source counts cached tokens apart, give `input="input+cache.read+cache.write"`, `cached="cache.read"`.
    """
    if not isinstance(counts, dict):
        return None
    found = {}
    for name, keys in (("input_tokens", input), ("output_tokens", output), ("cached_tokens", cached)):
        if known := [count for key in keys.split("+") if (count := _count(_at(counts, key))) is not None]:
            found[name] = sum(known)
    return found or None


def total(usages: Iterable[Usage | None]) -> Usage | None:
    summed: Usage = {}
    for each in filter(None, usages):
        for name, count in each.items():
            summed[name] = summed.get(name, 0) + count
    return summed or None


def growth(before: Usage | None, now: Usage | None) -> Usage | None:
    """What was used since the last running total. A total that fell has started again, so all of it is new."""
    grown = {key: count - (before or {}).get(key, 0) for key, count in (now or {}).items()}
    return grown if grown and min(grown.values()) >= 0 else now


def _count(value: object) -> int | None:
    """A log that has passed through a data frame or protobuf may write 48 as `48.0` or `"48"`."""
    if type(value) is int:
        return value if value >= 0 else None
    digits = str(value).removesuffix(".0") if isinstance(value, float | str) else ""
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def _at(value: object, key: str) -> object:
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
