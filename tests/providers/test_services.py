"""What is particular to one service: its addresses, its errors and its ways of ending."""

import pytest

from llmhist.config import Config
from llmhist.providers import Reply, choose
from llmhist.providers.catalog import Provider, find_provider
from llmhist.providers.endpoint import Endpoint
from llmhist.providers.transport import _client
from llmhist.text import jsontext
from tests.servers import STREAMS, Response, Server, anthropic_reply, document, failure, openai_reply, sse

OK = openai_reply("ok")


@pytest.mark.parametrize("host", ["ollama.com", "ollama.com/", "Ollama.com:443", "www.ollama.com"])
def test_ollamas_cloud_is_addressed_over_https(host, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert choose(Config(), model="ollama:m", base_url=None).address == f"https://{host.rstrip('/')}"


@pytest.mark.parametrize(("host", "own"), [("eu.api.openai.com", True), ("api.openai.com.example", False)])
def test_a_regional_openai_host_keeps_openais_fields(host, own, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://{host}/v1")
    row = find_provider(Config(), "openai", None)
    assert (row.opt_out_of_storage, row.max_tokens_field == "max_completion_tokens") == (own, own)


def test_anthropics_token_goes_as_bearer_unless_there_is_a_key(ask, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    with Server(anthropic_reply("ok")) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        ask("anthropic:m")
        ask("anthropic:m", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
        ask("anthropic:m")
    sent = [(request.headers["Authorization"], request.headers["x-api-key"]) for request in server.requests]
    assert sent == [("Bearer token", None), (None, None), (None, "key")]


@pytest.mark.parametrize(
    ("host", "no_proxy", "bypassed"),
    [
        ("a.invalid", "[::1],fe80::/10, ::1", False),
        ("a.invalid", "[::1], .invalid", True),
        ("a.invalid", "A.invalid:443", True),
        ("a.invalid", "https://a.invalid", True),
        ("a.invalid", "a.invalid:8443", False),
        ("ba.invalid", "a.invalid", False),
        ("a.invalid", "localhost,*", True),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("[2001:db8::1]:81", "[2001:db8::1]:81", True),
    ],
)
def test_no_proxy_takes_names_addresses_and_networks(host, no_proxy, bypassed, monkeypatch):
    """No connection is made."""
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    endpoint = Endpoint(Provider(f"https://{host}/v1"))
    assert endpoint.proxy() == (None if bypassed else "http://proxy.invalid:3128")
    _client(endpoint, 1).close()


@pytest.mark.parametrize(
    "response",
    [
        document({"error": {"code": 429, "message": "Busy"}}),
        Response([sse({"choices": [{"error": {"code": 502, "message": "Down"}}]})]),
        failure(402, "Wait", "openrouter_in_flight_budget", retry_after="1"),
        Response([sse({"type": "error", "error": {"type": "timeout_error", "message": "Slow"}})]),
    ],
)
def test_a_fault_that_passes_is_tried_again(response, serve):
    exchange = serve(response, OK)
    assert (exchange.error, exchange.text) == (None, "ok")


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (failure(403, "Flagged"), "moderation or a guardrail"),
        (document({"error": {"code": 402, "message": "Pay"}}), "out of credit"),
        (
            document({"error": {"message": "Provider error", "metadata": {"raw": '{"error": "Bad seed"}'}}}, 400),
            "Provider error: Bad seed",
        ),
        (failure(400, "You have reached your specified API usage limits."), "spend limit"),
        (document({"error": "unauthorized", "signin_url": "…"}, 401), "ollama signin"),
        (document({"error": "model requires more system memory (9 GiB) than is available"}, 500), "smaller model"),
    ],
)
def test_a_lasting_fault_names_its_own_remedy_at_once(response, words, serve):
    exchange = serve(response)
    assert (words in str(exchange.error), len(exchange.requests)) == (True, 1)


@pytest.mark.parametrize("model", STREAMS)
@pytest.mark.parametrize(
    ("reason", "status"),
    [("STOP", None), ("model_context_window_exceeded", "truncated"), ("tool_use", "interrupted"), (7, "interrupted")],
)
def test_only_a_finish_reason_known_to_be_good_is_complete(model, reason, status, serve):
    exchange = serve(STREAMS[model]("Part", finish=reason), model=model)
    assert (exchange.text, exchange.reply.status, exchange.reply.ending) == ("Part", status, str(reason))
    assert (f"`{reason}`" in str(exchange.error)) == (status == "interrupted")


def test_a_key_in_a_finish_reason_is_masked(serve, monkeypatch):
    monkeypatch.setenv("LLMHIST_API_KEY", "canary-key")
    exchange = serve(openai_reply("Part", finish="bad canary-key\ud83d"))
    assert (exchange.reply.ending, "canary" in str(exchange.error)) == ("bad [hidden]?", False)


def test_anthropics_failure_to_enforce_a_schema_is_a_failure(serve):
    exchange = serve(anthropic_reply("{}", finish="schema_enforcement_failed"), model="anthropic:m")
    assert ("fit the schema" in str(exchange.error), exchange.reply.status) == (True, "interrupted")


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        (" <thought>a </think> b</thought>\nYes", "Yes"),
        ("<think>a</think> <th", "<th"),
        ("  <though it rains", "  <though it rains"),
        (" <thou", " <thou"),
    ],
)
def test_either_tag_of_reasoning_is_dropped_wherever_the_text_is_cut(sent, kept):
    for cut in range(len(sent)):
        reply = Reply()
        reply.add(sent[:cut])
        reply.add(sent[cut:])
        reply.finish()
        reply.flush()
        assert reply.text == kept


@pytest.mark.parametrize(("start", "filler"), [("<think>", "x"), (" ", " "), ("<think></think>", " ")])
def test_text_that_is_held_back_stops_at_the_size_limit(start, filler, serve, monkeypatch):
    monkeypatch.setattr(jsontext, "MAX_MESSAGE_BYTES", 100_000)
    exchange = serve(openai_reply(start, *[filler * 1000] * 100, "</think>Yes"))
    assert ("past the limit" in str(exchange.error), exchange.text) == (True, "")
