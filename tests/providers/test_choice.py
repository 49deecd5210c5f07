import subprocess
import sys

import pytest

from llmhist.config import Config
from llmhist.errors import ConfigError
from llmhist.providers import choose, provider_names
from llmhist.providers.catalog import BUILT_IN
from tests.servers import Server, openai_reply

URL = "http://127.0.0.1:1/v1"


def chosen(model=None, base_url=None):
    model = choose(Config(), model=model, base_url=base_url)
    return model.name, model.address


@pytest.fixture
def server():
    with Server(openai_reply("ok")) as server:
        yield server


@pytest.fixture
def vendor_keys(monkeypatch):
    for provider in BUILT_IN.values():
        for name in provider.key_envs:
            monkeypatch.setenv(name, "vendor-key")


def test_a_flag_beats_a_variable_which_beats_the_file(configure, monkeypatch):
    configure('model = "ollama:file"')
    assert chosen()[0] == "ollama:file"
    monkeypatch.setenv("LLMHIST_MODEL", "ollama:variable")
    assert chosen()[0] == "ollama:variable"
    assert chosen("ollama:flag:8b") == ("ollama:flag:8b", "http://127.0.0.1:11434")


@pytest.mark.parametrize("name", ["llama3", "llama3:8b", "openai/gpt-oss:free", "openai", "local"])
def test_a_bare_name_goes_whole_to_the_base_url(name, server, ask):
    ask(name, server.url)
    assert server.requests[0].json["model"] == name
    assert chosen(name, URL) == chosen(f"custom:{name}", URL) == (f"custom:{name}", URL)


@pytest.mark.parametrize(
    ("model", "base_url", "remedy"),
    [
        ("llama3:8b", None, "PROVIDER:NAME"),
        ("ollama:", None, "ollama:NAME"),
        (None, URL, "--model"),
        ("local:a/b", URL, "leave out --base-url"),
        ("openai:m", None, "OPENAI_API_KEY"),
        ("azure:m", None, "AZURE_OPENAI_ENDPOINT"),
        *(("m", url, "http://localhost") for url in ("localhost:80", "ftp://a", "http://", "http://a:b", "http://[")),
    ],
)
def test_a_wrong_choice_names_its_remedy(model, base_url, remedy):
    with pytest.raises(ConfigError, match=remedy):
        chosen(model, base_url)


def test_with_no_choice_and_no_engine_the_ways_are_listed(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(ConfigError, match=r"(?s)--model.*--base-url.*LLMHIST_MODEL.*'\.\[local\]'"):
        chosen()


def test_a_malformed_key_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "canary\nsecond")
    with pytest.raises(ConfigError, match="GROQ_API_KEY") as caught:
        chosen("groq:m")
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize("model", ["m", *(f"{name}:m" for name in BUILT_IN)])
def test_a_base_url_gets_our_own_key_and_never_a_vendors(model, server, ask, vendor_keys, monkeypatch):
    ask(model, server.url)
    monkeypatch.setenv("LLMHIST_BASE_URL", server.url)
    monkeypatch.setenv("LLMHIST_API_KEY", "own-key")
    ask(model)
    without, with_key = (str(request.headers) for request in server.requests)
    assert "vendor-key" not in without + with_key
    assert "own-key" in with_key


@pytest.mark.parametrize(
    ("provider", "path", "header", "value"),
    [
        ("openai", "/chat/completions", "Authorization", "Bearer vendor-key"),
        ("anthropic", "/v1/messages", "x-api-key", "vendor-key"),
        ("azure", "/openai/v1/chat/completions", "api-key", "vendor-key"),
        ("ollama", "/api/chat", "Authorization", "Bearer vendor-key"),
    ],
)
def test_a_vendors_own_variable_gets_its_key(provider, path, header, value, server, ask, vendor_keys, monkeypatch):
    monkeypatch.setenv(BUILT_IN[provider].url_env, server.url + "/")
    ask(f"{provider}:m")
    assert (server.requests[0].path, server.requests[0].headers[header]) == (path, value)


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("box", "http://box:11434"),
        ("box:1/p", "http://box:1/p"),
        (":1", "http://127.0.0.1:1"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box", "https://box"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert chosen("ollama:m")[1] == address


@pytest.mark.parametrize(
    ("model", "given", "path"),
    [
        ("m", "/v1/chat/completions", "/v1/chat/completions"),
        ("m", "/chat", "/chat/chat/completions"),
        ("anthropic:m", "/v1", "/v1/messages"),
        ("ollama:m", "/api/", "/api/chat"),
    ],
)
def test_a_base_url_may_hold_some_of_the_protocols_path(model, given, path, server, ask):
    ask(model, server.url + given)
    assert server.requests[0].path == path


def test_a_user_defines_a_provider(configure, server, ask, monkeypatch):
    options = 'key_env = "WORK_KEY"\nstream_usage = false\nmax_tokens_field = "max_completion_tokens"'
    configure(f'[providers.work]\nbase_url = "{server.url}"\n{options}')
    monkeypatch.setenv("WORK_KEY", "work-key")
    assert ask("work:m", max_tokens=5).text == "ok"
    assert server.requests[0].headers["Authorization"] == "Bearer work-key"
    assert set(server.requests[0].json) == {"model", "messages", "stream", "max_completion_tokens"}
    assert {"work", "local", "openai"} <= set(provider_names(Config()))


def test_a_built_in_provider_moved_by_the_file_keeps_its_protocol_but_not_its_key(configure, server, ask, vendor_keys):
    configure(f'[providers.ollama]\nbase_url = "{server.url}"\nnum_ctx = 8192')
    ask("ollama:m")
    (request,) = server.requests
    assert (request.path, request.json["options"]) == ("/api/chat", {"num_ctx": 8192})
    assert "Authorization" not in request.headers


def test_openais_own_fields_go_only_to_openai(server, ask):
    ask("openai:m", server.url, max_tokens=5)
    assert server.requests[0].json["max_tokens"] == 5
    assert "store" not in server.requests[0].json


def test_choosing_loads_no_heavy_library():
    code = """import sys, llmhist.config as c, llmhist.providers as p
p.choose(c.Config(), model="ollama:m", base_url=None)
print(*{"httpx", "ctranslate2", "numpy", "rich"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
