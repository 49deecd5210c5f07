import pytest

from llmhist.config import Config
from llmhist.errors import ProviderError
from llmhist.providers import Earlier, Reply, Request, choose
from tests.servers import Server


class Exchange:
    """What one request came to."""

    def __init__(self, model, base_url=None, prompt="Hi", context=(), **options):
        self.pieces, self.notes, self.progress, self.error = [], [], [], None
        self.reply = Reply(self.pieces.append, self.notes.append, lambda *step: self.progress.append(step))
        try:
            request = Request(prompt, [Earlier(*each) for each in context], **options)
            choose(Config(), model=model, base_url=base_url).ask(request, self.reply)
        except ProviderError as error:
            self.error = error
        self.text = self.reply.text
        assert "".join(self.pieces) == self.text


@pytest.fixture
def ask():
    return Exchange


@pytest.fixture
def serve():
    """Ask a scripted server once. The exchange also has the server's `requests`."""

    def serve(*responses, model="m", **options):
        with Server(*responses) as server:
            exchange = Exchange(model, server.url, **options)
        exchange.requests = server.requests
        return exchange

    return serve


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds slept between attempts, which tests count rather than wait for."""
    waits = []
    monkeypatch.setattr("llmhist.providers.remote.sleep", waits.append)
    return waits


@pytest.fixture
def configure(home):
    def configure(text):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(text)

    return configure
