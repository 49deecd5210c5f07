"""Count the terms in each message and session: all that scoring needs, and none of the text.

The counts lie in arrays, since a common word is in hundreds of thousands of messages.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from llmhist.message import Message
from llmhist.reading.filters import Filter
from llmhist.reading.locate import SessionFile
from llmhist.reading.sweep import Found
from llmhist.search.places import Places
from llmhist.search.rank.prefilter import Prefilter
from llmhist.search.rank.scanner import Occurrence, Scanner
from llmhist.text.times import time_key

Feature = int | tuple[int, int]
"""A term's number, or those of two terms that stand near each other."""

# About five words, in bytes.
NEAR = 30


class SessionKey(NamedTuple):
    """A file that is read in place may hold many sessions, or many conversations that only their titles tell apart."""

    file: SessionFile
    name: str
    title: str | None


@dataclass(slots=True)
class SessionCounts:
    in_title: dict[Feature, float]
    length: int = 0
    """Of its messages that have a term. The others need not be read, and counting them ranks no better."""
    time: float = time_key(None)
    """Of its last row."""


class Postings:
    """The rows that have a feature, and how often each has it."""

    def __init__(self) -> None:
        self.rows = array("I")
        self.counts = array("f")


@dataclass
class Tally:
    """There is a row for each message that has a term, and for one message of a session whose title has one."""

    sessions: dict[SessionKey, int] = field(default_factory=dict)
    session_counts: list[SessionCounts] = field(default_factory=list)
    messages: int = 0
    undecided: int = 0
    """Matching messages that the filters could not judge."""
    postings: defaultdict[Feature, Postings] = field(default_factory=lambda: defaultdict(Postings))
    row_sessions: "array[int]" = field(default_factory=lambda: array("I"))
    row_ids: "array[int]" = field(default_factory=lambda: array("q"))
    row_lengths: "array[int]" = field(default_factory=lambda: array("I"))
    row_prints: "array[int]" = field(default_factory=lambda: array("q"))

    def occurs(self, term: int) -> bool:
        return term in self.postings or any(term in session.in_title for session in self.session_counts)

    def extend(self, later: "Tally") -> None:
        numbers = [self.add_session(*each) for each in zip(later.sessions, later.session_counts, strict=True)]
        first_row = len(self.row_ids)
        for feature, postings in later.postings.items():
            self.postings[feature].rows.extend(map(first_row.__add__, postings.rows))
            self.postings[feature].counts.extend(postings.counts)
        self.row_sessions.extend(map(numbers.__getitem__, later.row_sessions))
        self.row_ids.extend(later.row_ids)
        self.row_lengths.extend(later.row_lengths)
        self.row_prints.extend(later.row_prints)
        self.messages += later.messages
        self.undecided += later.undecided

    def add_session(self, key: SessionKey, counts: SessionCounts) -> int:
        """Add a session, or a later stretch of one, and give its number."""
        if (number := self.sessions.setdefault(key, len(self.sessions))) == len(self.session_counts):
            self.session_counts.append(counts)
        else:
            self.session_counts[number].length += counts.length
            self.session_counts[number].time = max(counts.time, self.session_counts[number].time)
        return number

    def add_row(self, session: int, message: Message, length: int, features: dict[Feature, float]) -> None:
        row = len(self.row_ids)
        self.session_counts[session].length += length
        self.row_sessions.append(session)
        self.row_ids.append(message.id)
        self.row_lengths.append(length)
        self.row_prints.append(fingerprint(message))
        for feature, count in features.items():
            postings = self.postings[feature]
            postings.rows.append(row)
            postings.counts.append(count)


def count(
    scanner: Scanner, places: Places, filter: Filter | None, prefilter: Prefilter | None, part: Iterable[Found]
) -> Tally:
    tally = Tally()
    for key, run in groupby(part, lambda found: (found[1], found[0].session, found[0].session_title)):
        session = last = None
        for message, _, _ in run:
            admitted = filter.admits(message) if filter else True
            if admitted is False:
                continue
            found = scanner.occurrences(text := searched_text(places, message))
            if admitted is None:
                tally.undecided += bool(found)
                continue
            tally.messages += 1
            if session is None:
                in_title = scanner.occurrences(title) if (title := searched_title(places, message)) else []
                session = tally.add_session(SessionKey(*key), SessionCounts(_features(in_title)))
                if in_title and not found:
                    tally.add_row(session, last := message, 0, {})
            if found:
                tally.add_row(session, last := message, len(text), _features(found))
        if session is not None and last:
            tally.session_counts[session].time = time_key(last.timestamp)
    tally.messages += prefilter.take_skipped() if prefilter else 0
    return tally


def searched_text(places: Places, message: Message) -> str:
    """The texts as one. No term has a NUL, so none spans two of them."""
    if places.in_calls:
        return "\0".join([each.text for each in places.texts(message)])
    return "\0".join(map(message.text, places.in_message))


def searched_title(places: Places, message: Message) -> str | None:
    """A title counts unless the search was narrowed to less than the prompt and the response."""
    return message.session_title if len(places.in_message) > 1 else None


def fingerprint(message: Message) -> int:
    """The same for a message and its copy in a fork, within this process and those that it forks."""
    return hash((message.prompt, message.response))


def _features(found: list[Occurrence]) -> dict[Feature, float]:
    features: dict[Feature, float] = {}
    previous, previous_end = -1, -NEAR
    for start, end, term, weight in found:
        features[term] = features.get(term, 0.0) + weight
        if 0 <= (gap := start - previous_end) < NEAR and term != previous:
            pair = (previous, term) if previous < term else (term, previous)
            features[pair] = features.get(pair, 0.0) + weight * (1 - gap / NEAR)
        previous, previous_end = term, end
    return features
