"""Whether the commands refresh, and with which settings: the file that `import --follow` leaves."""

import os

import msgspec

from llmhist.config import Config
from llmhist.store import durable, state


class Following(msgspec.Struct, omit_defaults=True):
    paths: list[str] = []
    """Folders and files that are followed beside this machine's usual ones."""
    tool_output: bool | None = None


class FollowingFile:
    def __init__(self, config: Config) -> None:
        self._path = os.path.join(config.state, "following")

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def read(self) -> Following | None:
        return state.read(self._path, Following)

    def write(self, following: Following | None) -> None:
        if following is not None or self.exists():
            with durable.locked(self._path), durable.naming_failures(self._path):
                durable.remove(self._path) if following is None else state.write(self._path, following)
