"""What a person should know so as to miss nothing, in a form that each interface can word for itself."""

from collections.abc import Mapping
from typing import Literal, Self

Remedy = Literal["literal", "extended", "with_calls"]

_FLAGS: Mapping[Remedy, str] = {
    "literal": "use --literal",
    "extended": "use --extended for full regex syntax",
    "with_calls": "add -t to search them",
}


class Note(str):
    """A fact and its remedy. As a string, it names the remedy's flag."""

    fact: str
    remedy: Remedy | None

    def __new__(cls, fact: str, remedy: Remedy | None = None) -> Self:
        note = super().__new__(cls, f"{fact}; {_FLAGS[remedy]}" if remedy else fact)
        note.fact, note.remedy = fact, remedy
        return note

    def worded(self, remedies: Mapping[Remedy, str]) -> str:
        """The note with another interface's words for the remedy."""
        return f"{self.fact}; {remedies[self.remedy]}" if self.remedy else self.fact
