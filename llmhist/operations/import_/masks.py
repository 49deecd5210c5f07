"""Keeping redacted text out of a conversation's new messages, such as a regenerated answer to the same prompt.

What was redacted is stored nowhere. But the source still has it, so it shows when a redacted message is laid over
its original, which comes before the messages that follow from it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest

from llmhist.fields import Record
from llmhist.message import fields_of
from llmhist.text.spans import MASK

_SIDES = fields_of("both")


class Masks:
    def __init__(self) -> None:
        self._hidden: defaultdict[str, set[str]] = defaultdict(set)

    def learn(self, redacted: Record, original: Record) -> None:
        for side in _SIDES:
            self._hidden[_conversation(original)].update(_hidden_texts(redacted[side], original[side]))

    def apply(self, record: Record) -> Record:
        texts = sides = {side: record[side] for side in _SIDES}
        # Longest first, so that a text is not broken up by another that is part of it.
        for hidden in sorted(self._hidden.get(_conversation(record), ()), key=len, reverse=True):
            texts = {side: _masked(text, hidden) for side, text in texts.items()}
        return record if texts == sides else record | texts | {"redacted": True}


def is_masked_form(redacted: Record, original: Record) -> bool:
    return all(_is_masked_text(redacted[side], original[side]) for side in _SIDES)


def _is_masked_text(redacted: str, original: str) -> bool:
    kept, hidden = redacted.split(MASK), _hidden_texts(redacted, original)
    return "".join(chain.from_iterable(zip_longest(kept, hidden, fillvalue=""))) == original


def _conversation(record: Record) -> str:
    return str(record["origin"].get("conversation"))


def _masked(text: str, hidden: str) -> str:
    return MASK.join(part.replace(hidden, MASK) for part in text.split(MASK))


def _hidden_texts(redacted: str, original: str) -> Iterator[str]:
    """What the original has where the other has a mask, as far as the two agree. A response may have grown since."""
    first, *others = redacted.split(MASK)
    if not original.startswith(first):
        return
    start = len(first)
    for place, kept in enumerate(others, 1):
        is_end = place == len(others) and original.endswith(kept)
        stop = len(original) - len(kept) if is_end else original.find(kept, start + 1)
        if stop <= start:
            return
        if kept or is_end:
            yield original[start:stop]
            start = stop + len(kept)
