import pytest

from llmhist import History
from tests.servers import Server, openai_reply


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The server that `send` uses. A test may replace its `responses`."""
    monkeypatch.chdir(tmp_path)
    with Server(openai_reply("Fine")) as server:
        monkeypatch.setenv("LLMHIST_BASE_URL", server.url)
        monkeypatch.setenv("LLMHIST_MODEL", "m")
        server.said = lambda: [turn["content"] for turn in server.requests[-1].json["messages"]]
        yield server


@pytest.fixture
def session(server):
    return History().session()
