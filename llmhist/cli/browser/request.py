"""What the browser searches for, which the keys change."""

from dataclasses import dataclass, replace

from llmhist.message import Side
from llmhist.pattern.matcher import Mode
from llmhist.search.places import Places

_NEXT_SIDE: dict[Side, Side] = {"both": "prompt", "prompt": "response", "response": "both"}


@dataclass(frozen=True)
class Request:
    pattern: str = ""
    mode: Mode = "auto"
    ignore_case: bool = False
    side: Side = "both"
    places: str | None = None
    """What `--in` listed, until a key chooses other places."""
    with_calls: bool = False
    ranked: bool = False
    in_project: bool = False

    @property
    def is_blank(self) -> bool:
        return not self.pattern.strip(" \t\r\n")

    @property
    def searches_calls(self) -> bool:
        return bool(Places.chosen(self.side, self.places, self.with_calls).in_calls)

    def with_next_side(self) -> "Request":
        side = "both" if self.places else _NEXT_SIDE[self.side]
        return replace(self, side=side, places=None, with_calls=self.searches_calls)

    def with_calls_switched(self) -> "Request":
        return replace(self, places=None, with_calls=not self.searches_calls)
