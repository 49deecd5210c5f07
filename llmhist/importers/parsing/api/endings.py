"""How a run or a request ended: the source's own word, and the status that it stands for."""

from typing import NamedTuple

_GOOD = frozenset(("stop", "end_turn", "stop_sequence", "completed"))
_CALLS = frozenset(("tool_calls", "tool_call", "function_call", "tool_use"))
_LIMITS = frozenset(
    (
        *("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"),
        *("max_turns", "error_max_turns", "error_max_budget_usd", "fatalturnlimitederror"),
    )
)


class Ending(NamedTuple):
    word: str | None = None
    status: str | None = None
    awaits_results: bool = False
    """The model stopped in order to call tools, so the run is whole only if it goes on."""


UNFINISHED = Ending(None, "interrupted")


def bad(word: str | None) -> Ending:
    """`truncated` if a limit ended it, and otherwise `interrupted`."""
    return Ending(word, "truncated" if (word or "").lower() in _LIMITS else "interrupted")


def of_reason(word: str | None) -> Ending:
    """Judge a model's reason for stopping. One that is absent or unknown is bad, so that a gate can't pass on it."""
    known = (word or "").lower()
    return Ending(word, None, known in _CALLS) if known in _GOOD or known in _CALLS else bad(word)


def worst(endings: list[Ending]) -> Ending:
    """The ending of a request that has several choices, or several signals."""
    return max(endings, key=lambda ending: (bool(ending.status), ending.awaits_results), default=UNFINISHED)
