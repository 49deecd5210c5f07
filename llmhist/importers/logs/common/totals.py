"""Token counts that an agent reports as a running total."""

from llmhist.importers.parsing.usage import Usage


def growth(before: Usage | None, now: Usage | None) -> Usage | None:
    """What was used since the last total. A total that fell has started again, so all of it is new."""
    grown = {key: count - (before or {}).get(key, 0) for key, count in (now or {}).items()}
    return grown if grown and min(grown.values()) >= 0 else now
