"""The traces that deleted messages leave in their session's header and side files.

A trace is a whole text of such a message, or a word in one that could be a key. Ordinary words are none, since they
stand by chance in titles and system prompts that have nothing to do with the message.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from llmhist import fields
from llmhist.fields import Record
from llmhist.operations.masker import Masker
from llmhist.text.spans import Span

_MIN_TRACE = 8
_WORD = re.compile(r"[\w+/=-]{12,}")
_ORDINARY = re.compile(r"(?:[^\W\d]|[\s.,:;!?'’/-]){0,20}")


class Traces:
    def __init__(self, deleted: Iterable[Record]) -> None:
        # An origin names the conversation, which the header must go on naming.
        self._texts = {each.text.strip() for record in deleted for each in fields.texts(record) if each.key != "origin"}
        self._traces = {trace for text in self._texts for trace in _candidates(text) if not _is_ordinary(trace)}
        self.masker = _masker(self._traces)

    def cleaned(self, header: Record, surviving: Iterable[Record]) -> Record:
        """The header with traces masked, and without a title that came from the deleted messages.

        What a surviving message also holds stays, since removing it would hide nothing.
        """
        title = header.get("title")
        rest = {key: value for key, value in header.items() if key != "title" or not isinstance(title, str)}
        in_title = self._in_title(title) if isinstance(title, str) else set()
        in_rest = {trace for each in fields.texts(rest) for trace in self._traces if trace in each.text}
        lost = _not_held(in_title | in_rest, surviving)
        cleaned = _masker(in_rest & lost).record(rest)
        return cleaned if in_title & lost else header | cleaned

    def _in_title(self, title: str) -> set[str]:
        pieces = (title[start:end] for start, end in self.masker.title_spans(title))
        found = {piece for piece in pieces if not _is_ordinary(piece, shortest=0)}
        if whole := _collapsed(title.rstrip(".… ")):
            # "Go" was not taken from "Google".
            as_words = re.compile(rf"(?<![A-Za-z]){re.escape(whole)}(?![A-Za-z])")
            cut_or_rare = title.endswith(("…", "...")) or not _is_ordinary(whole)
            if any(whole in text and (cut_or_rare or as_words.search(text)) for text in map(_collapsed, self._texts)):
                found.add(whole)
        return found


def _candidates(text: str) -> Iterator[str]:
    """A folder's path is no key, though a part of it may be. The session's `project` is one such path."""
    if not text.startswith("/") or " " in text:
        yield text
    for word in _WORD.findall(text):
        # A key may be the value in NAME=value, or one step of an address.
        parts = re.split("[=/]", word) + ([] if word.startswith("/") else [word])
        yield from (part for part in parts if _WORD.match(part) and not part.isalpha())


def _is_ordinary(text: str, shortest: int = _MIN_TRACE) -> bool:
    """Whether it is very short, or a few plain words such as "continue" or "Yes, please"."""
    return len(text) < shortest or bool(_ORDINARY.fullmatch(text))


def _not_held(pieces: set[str], records: Iterable[Record]) -> set[str]:
    missing = {piece: _collapsed(piece).casefold() for piece in pieces}
    for each in (each for record in records for each in fields.texts(record)) if missing else ():
        text = _collapsed(each.text).casefold()
        if not (missing := {piece: form for piece, form in missing.items() if form not in text}):
            break
    return set(missing)


def _masker(traces: Collection[str]) -> Masker:
    def find(text: str) -> Iterator[Span]:
        for trace in traces:
            start = -1
            while (start := text.find(trace, start + 1)) >= 0:
                yield start, start + len(trace)

    return Masker(find, traces)


def _collapsed(text: str) -> str:
    return " ".join(text.split())
