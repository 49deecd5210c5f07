"""The prompts that got no response, kept for `send --retry`."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import msgspec

from llmhist.store import durable, state


class Unsent(msgspec.Struct, omit_defaults=True):
    prompt: str
    new: bool = False
    system: str | None = None
    context: int | None = None


class UnsentFile:
    """Oldest first. There can be several, so that parallel sends that fail lose nothing."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "unsent")

    def read(self) -> list[Unsent]:
        return state.read(self._path, list[Unsent]) or []

    def retrying(self) -> AbstractContextManager[None]:
        """Retries take turns, or each would send the same prompt. The prompt stays here until it is stored."""
        return durable.locked(f"{self._path}-retry") if self.read() else nullcontext()

    def has_leftover(self) -> bool:
        return os.path.exists(f"{self._path}.tmp")

    def update(self, change: Callable[[list[Unsent]], list[Unsent]]) -> None:
        current = self.read()
        if change(current) == current and not self.has_leftover():
            return
        with durable.locked(self._path), durable.naming_failures(self._path):
            durable.remove(f"{self._path}.tmp")
            if unsent := change(self.read()):
                state.write(self._path, unsent)
            else:
                durable.remove(self._path)
