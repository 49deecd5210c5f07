"""Refs and ranges as they are typed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from llmhist import History, InputError, Message, NoMessageError, Session

_IDS = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


class Range(NamedTuple):
    session: Session
    first: int
    last: int

    def messages(self) -> Iterator[Message]:
        """At least one, or NoMessageError. Ids may be gone from within a range, and a log's may repeat."""
        message = None
        for message in self.session.messages(start_id=self.first, end_id=self.last):
            yield message
        if message is None and self.first == self.last:
            # This tells an id that is gone from one that may be a damaged line.
            yield self.session.get_message(self.first)
        elif message is None:
            raise NoMessageError(f"no messages in {self.session.name}:{self.first}-{self.last}")


def parse(history: History, ref: str, current: str | None, *, exact: bool = False) -> Range:
    """Read `SESSION:ID`, `ID`, or either with `-ID` after it. The session may have a short name, unless `exact`."""
    name, colon, ids = ref.rpartition(":")
    if not (numbers := _IDS.fullmatch(ids)):
        raise InputError(f"`{ref}` is not a ref; write ID, SESSION:ID or a range such as work:5-9")
    first, last = int(numbers[1]), int(numbers[2] or numbers[1])
    if last < first:
        raise InputError(f"the range `{ref}` ends before it starts")
    session = name if colon else current
    return Range(history.session(session, must_exist=True) if exact else history.lookup(session), first, last)
