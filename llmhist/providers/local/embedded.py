"""The Model. The engine's libraries load only when it is asked."""

from pathlib import Path

from llmhist.providers.local.source import DEFAULT, ModelFiles
from llmhist.providers.model import Model, Reply, Request


class EmbeddedModel(Model):
    def __init__(self, name: str, cache: Path) -> None:
        self._source = ModelFiles.parse(name or DEFAULT)
        self._cache = cache
        self.name = f"local:{name or DEFAULT}"
        self.address = f"this machine, from {cache}"

    def _generate(self, request: Request, reply: Reply) -> None:
        from llmhist.providers.local.cache import prepare
        from llmhist.providers.local.engine import Engine

        Engine(prepare(self._source, self._cache, reply)).generate(request, reply)
