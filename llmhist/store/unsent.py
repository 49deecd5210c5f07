"""The prompts that got no response, kept for `send --retry`."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import msgspec

from llmhist.errors import ReadError
from llmhist.fields import Record
from llmhist.message import Attachment
from llmhist.store import durable, state


class Unsent(msgspec.Struct, omit_defaults=True):
    """A prompt that got no response, with the options of `send` that belong to it."""

    prompt: str
    new: bool = False
    system: str | None = None
    context: int | None = None
    attachments: list[Attachment] = []
    with_: list[str] = msgspec.field(default_factory=list, name="with")
    with_calls: bool = False
    schema: dict[str, Any] | None = None

    def to_dict(self) -> Record:
        """The stored fields, as `send --unsent --json` prints them."""
        return msgspec.to_builtins(self)  # type: ignore[no-any-return]


def identity(unsent: Unsent) -> object:
    """Equal for the same prompt when it is sent again, whatever its other options."""
    return unsent.prompt, [each["sha256"] for each in unsent.attachments], unsent.with_


def masked_unsent(unsent: Unsent, mask: Callable[[Record], Record]) -> Unsent:
    """A copy with all its free text passed through a function that masks a record, such as `Masker.record`."""
    texts = mask(
        {"prompt": unsent.prompt, "system": unsent.system, "attachments": unsent.attachments, "with": unsent.with_}
    )
    return msgspec.structs.replace(
        unsent,
        prompt=texts["prompt"],
        system=texts["system"],
        attachments=texts["attachments"],
        with_=texts["with"],
        schema=mask({"prompt": unsent.schema})["prompt"],
    )


class UnsentFile:
    """Oldest first. There can be several, so that parallel sends that fail lose nothing."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "unsent")

    def read(self) -> list[Unsent]:
        return state.read(self._path, list[Unsent]) or []

    def retrying(self) -> AbstractContextManager[None]:
        """Retries take turns, or each would send the same prompt. The prompt stays here until it is stored."""
        return durable.locked(f"{self._path}-retry") if self.read() else nullcontext()

    def clear(self) -> int:
        """Drop them all, even from a damaged file, and say how many there were."""
        if not os.path.exists(self._path) and not self.has_leftover():
            return 0
        count = 0
        with durable.locked(self._path), durable.naming_failures(self._path):
            with suppress(ReadError):
                count = len(self.read())
            durable.remove(f"{self._path}.tmp")
            durable.remove(self._path)
        return count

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
