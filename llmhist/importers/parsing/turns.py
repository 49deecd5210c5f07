"""From what each side said, turn by turn, to conversations of prompts paired with responses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from heapq import heappop, heappush
from math import inf
from typing import Literal

from llmhist.importers.conversation import Conversation, Entry
from llmhist.importers.parsing.keys import Distinct, digest
from llmhist.text.jsontext import MAX_MESSAGE_BYTES, Unreadable

Role = Literal["user", "assistant"]


@dataclass(slots=True)
class Turn:
    role: Role | None
    """None for what is left out, which in a tree still links others."""
    text: str = ""
    id: str | None = None
    time: datetime | None = None
    model: str | None = None
    usage: dict[str, int] | None = None
    parent: str | None = None
    line: int | None = None

    @property
    def key(self) -> str:
        return self.id or digest(self.text)

    @property
    def counts(self) -> bool:
        """A prompt with no words, such as an image, still starts a message. An empty answer adds nothing."""
        return self.role == "user" or (self.role == "assistant" and bool(self.text.strip()))


def role_of(name: object, user: str = "user", assistant: str = "assistant") -> Role | None:
    return "user" if name == user else "assistant" if name == assistant else None


def conversation(
    source: str, id: str | None, entries: list[Entry], started: datetime | None, title: str | None
) -> Conversation:
    """A conversation that is named by its beginning if it has no id."""
    id = id or digest(started, [(entry.key, entry.prompt) for entry in entries[:1]])
    return Conversation(source, id, entries, started, title if title and title.strip() else None)


def pair(turns: Iterable[Turn]) -> list[Entry]:
    """Give each prompt all the answers up to the next one."""
    drafts: list[_Draft] = []
    for turn in turns:
        if turn.counts:
            if turn.role == "user" or not drafts:
                drafts.append(_Draft(turn.key, turn))
            drafts[-1].add(turn)
    return _entries(drafts)


def pair_tree(nodes: dict[str, Turn], current: str | None) -> list[Entry]:
    """Pair the turns of a tree. What is off the path to `current`, or else to the newest turn, is a branch.

    The oldest answer continues its prompt's message, and each later sibling starts another. Which of them is current
    plays no part in that, so keys outlive a regeneration and a switch between branches.
    """
    drafts: list[_Draft] = []
    places: dict[str, tuple[_Draft, int]] = {}  # Each turn's draft, and how many answers that had then.
    above: dict[str, str | None] = {}
    copied = 0
    for name, anchor in _oldest_first(nodes):
        turn, above[name] = nodes[name], anchor
        if not turn.counts:
            continue
        if turn.role == "user" or anchor is None:
            drafts.append(draft := _Draft(turn.key, turn))
        else:
            draft, size = places[anchor]
            if size < len(draft.answers):
                drafts.append(draft := _Draft(f"{draft.first.key}/{turn.key}", draft.first, draft.answers[:size]))
                copied += sum(len(answer.text) + 64 for answer in draft.answers)
                if copied > MAX_MESSAGE_BYTES:
                    raise Unreadable("its branches repeat text past the limit of 64 MiB")
        draft.add(turn)
        places[name] = draft, len(draft.answers)
    _mark_branches(drafts, places, above, current if current in nodes else next(reversed(places), None))
    return _entries(drafts)


@dataclass(slots=True)
class _Draft:
    key: str
    first: Turn
    """The prompt, or an answer that has none before it."""
    answers: list[Turn] = field(default_factory=list)
    branch: bool = False

    def add(self, turn: Turn) -> None:
        if turn.role == "assistant":
            self.answers.append(turn)

    def entry(self, key: str) -> Entry:
        newest_first = self.answers[::-1]
        usage: dict[str, int] = {}
        for answer in self.answers:
            usage |= {name: usage.get(name, 0) + count for name, count in (answer.usage or {}).items()}
        return Entry(
            key,
            self.first.text if self.first.role == "user" else "",
            "\n\n".join(answer.text for answer in self.answers),
            next((answer.time for answer in newest_first if answer.time), self.first.time),
            next((answer.model for answer in newest_first if answer.model), None),
            usage or None,
            self.branch,
            self.first.line,
        )


def _entries(drafts: list[_Draft]) -> list[Entry]:
    distinct = Distinct()
    entries = (draft.entry(distinct(draft.key)) for draft in drafts)
    return [entry for entry in entries if entry.prompt.strip() or entry.response]


def _oldest_first(nodes: dict[str, Turn]) -> Iterator[tuple[str, str | None]]:
    """Yield each node once, after its parent, with its nearest ancestor that counts."""
    below: dict[str | None, list[str]] = defaultdict(list)
    ranks = {}
    for position, (name, turn) in enumerate(nodes.items()):
        below[turn.parent if turn.parent in nodes else None].append(name)
        ranks[name] = -inf if not turn.counts else turn.time.timestamp() if turn.time else inf, position
    ready: list[tuple[tuple[float, int], str, str | None]] = []

    def offer(names: Iterable[str], anchor: str | None) -> None:
        for name in names:
            if name in ranks:
                heappush(ready, (ranks.pop(name), name, anchor))

    # No root leads to the nodes of a cycle, so what is left over is taken as a root too.
    for roots in [below[None], *([name] for name in nodes)]:
        offer(roots, None)
        while ready:
            _, name, anchor = heappop(ready)
            yield name, anchor
            offer(below[name], name if nodes[name].counts else anchor)


def _mark_branches(
    drafts: list[_Draft], places: dict[str, tuple[_Draft, int]], above: dict[str, str | None], name: str | None
) -> None:
    for draft in drafts:
        draft.branch = True
    settled: Turn | None = None
    while name is not None:
        # Regenerated answers may share their first turns, so the one furthest down decides for its prompt.
        if name in places and (draft := places[name][0]).first is not settled:
            draft.branch, settled = False, draft.first
        name = above[name]
