"""The Model. The engine's libraries load only when it is asked."""

from pathlib import Path
from typing import TYPE_CHECKING

from llmhist.providers.local.source import DEFAULT, Source
from llmhist.providers.model import Model, Reply, Request

if TYPE_CHECKING:
    from llmhist.providers.local.engine import Engine


class EmbeddedModel(Model):
    def __init__(self, name: str, cache: Path) -> None:
        self._source = Source.parse(name or DEFAULT)
        self._cache = cache
        self._engine: Engine | None = None
        self.name = f"local:{name or DEFAULT}"
        self.address = f"this process, from {cache}"

    def _generate(self, request: Request, reply: Reply) -> None:
        from llmhist.providers.local.cache import load

        self._engine = self._engine or load(self._source, self._cache, reply)
        self._engine.generate(request, reply)
