"""Score messages and sessions with BM25, and put the sessions in order.

A session's score is its best message's plus its own as one text, each divided by the highest. The first finds the one
exchange that has the words, the second a conversation that has them here and there.
"""

from array import array
from collections.abc import Iterable, Sequence
from math import log
from typing import NamedTuple

from llmhist.search.rank.tally import Feature, Tally

# BM25's k1 and b: how soon repeats stop counting, and how much a long text is marked down.
# A whole session repeats its subject more often than one message does.
SATURATION = 1.2
LENGTH = 0.75
SESSION_SATURATION = 2.0
SESSION_SHARE = 0.5
# Two terms side by side count as this much of the commoner one.
NEARNESS = 0.5
# A term in the title counts as this many in the text.
TITLE = 3.0
# The newest session gains this share over the oldest.
RECENCY = 0.01


class Ranked(NamedTuple):
    score: float
    session: int
    row: int
    """Its best message."""


def ranked(tally: Tally, phrases: Sequence[int]) -> list[Ranked]:
    """The sessions that have a term, and a message with every phrase, best first."""
    by_message = _message_scores(tally)
    best: dict[int, int] = {}
    for row in _rows_with(tally, phrases):
        session = tally.row_sessions[row]
        if by_message[row] > by_message[best.setdefault(session, row)]:
            best[session] = row
    if not best:
        return []
    by_session = _session_scores(tally)
    top_message = max(by_message[row] for row in best.values()) or 1.0
    top_session = max(by_session[session] for session in best)
    times = sorted({tally.session_counts[session].time for session in best}, reverse=True)
    ageing = {time: 1 - RECENCY * place / max(len(times) - 1, 1) for place, time in enumerate(times)}
    scored = []
    for session, row in best.items():
        fit = (1 - SESSION_SHARE) * by_message[row] / top_message + SESSION_SHARE * by_session[session] / top_session
        scored.append(Ranked(fit * ageing[tally.session_counts[session].time], session, row))
    return _copies_last(sorted(scored, key=lambda each: (-each.score, each.session)), tally)


def _rows_with(tally: Tally, phrases: Sequence[int]) -> Iterable[int]:
    rows: Iterable[int] = range(len(tally.row_ids))
    for phrase in phrases:
        having = set(tally.postings[phrase].rows if phrase in tally.postings else ())
        rows = [r for r in rows if r in having or phrase in tally.session_counts[tally.row_sessions[r]].in_title]
    return rows


def _message_scores(tally: Tally) -> Sequence[float]:
    scores = array("d", [0.0]) * len(tally.row_ids)
    average = _average(tally.row_lengths)
    least, each_character = SATURATION * (1 - LENGTH), SATURATION * LENGTH / average
    having = {feature: len(postings.rows) for feature, postings in tally.postings.items()}
    lengths = tally.row_lengths
    for feature, postings in tally.postings.items():
        weight = _weight(feature, having, tally.messages)
        for row, count in zip(postings.rows, postings.counts, strict=True):
            scores[row] += weight * count / (count + least + each_character * lengths[row])
    return scores


def _session_scores(tally: Tally) -> Sequence[float]:
    sessions = tally.session_counts
    average = _average(session.length for session in sessions)
    sizes = [1 - LENGTH + LENGTH * session.length / average for session in sessions]
    counts: dict[Feature, dict[int, float]] = {}
    for feature, postings in tally.postings.items():
        each = counts[feature] = dict[int, float]()
        for session, count in zip(map(tally.row_sessions.__getitem__, postings.rows), postings.counts, strict=True):
            each[session] = each.get(session, 0.0) + count / sizes[session]
    for session, session_counts in enumerate(sessions):
        for feature, count in session_counts.in_title.items():
            each = counts.setdefault(feature, {})
            each[session] = each.get(session, 0.0) + TITLE * count
    having = {feature: len(each) for feature, each in counts.items()}
    scores = [0.0] * len(sessions)
    for feature, each in counts.items():
        weight = _weight(feature, having, len(sessions))
        for session, count in each.items():
            scores[session] += weight * count / (count + SESSION_SATURATION)
    return scores


def _average(lengths: Iterable[int]) -> float:
    return sum(known) / len(known) if (known := list(filter(None, lengths))) else 1.0


def _weight(feature: Feature, having: dict[Feature, int], total: int) -> float:
    """The fewer texts have a term, the more it weighs."""
    if isinstance(feature, tuple):
        return NEARNESS * min(_weight(term, having, total) for term in feature)
    return log((total + 1) / (having[feature] + 0.5))


def _copies_last(scored: list[Ranked], tally: Tally) -> list[Ranked]:
    """A session whose best message is that of a better one is a fork or a copy, and shows nothing new."""
    seen: set[int] = set()
    originals: list[Ranked] = []
    copies: list[Ranked] = []
    for each in scored:
        (copies if tally.row_prints[each.row] in seen else originals).append(each)
        seen.add(tally.row_prints[each.row])
    return originals + [each._replace(score=min(each.score, originals[-1].score)) for each in copies]
