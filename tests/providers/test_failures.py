import time
from email.utils import formatdate

import pytest

from llmhist.providers import ContextTooLong
from tests.servers import DROP, HANG, STALL, Response, Server, document, failure, free_port, openai_reply, sse

KEY = "sk-canary-0123456789"
OK = openai_reply("ok")


@pytest.mark.parametrize(
    ("response", "wait"),
    [
        (failure(429, "Slow down", retry_after="7"), 7),
        (failure(429, "Slow down", retry_after="7", retry_after_ms="1500"), 1.5),
        (document([{"error": {"message": "Slow down", "details": [{"retryDelay": "41s"}]}}], 429), 41),
        (failure(503, "Slow down", retry_after=formatdate(0, usegmt=True)), 0),
        (failure(400, "Slow down", x_should_retry="true", retry_after="0.5"), 0.5),
    ],
)
def test_a_busy_server_is_tried_again_when_it_says(response, wait, serve, waits):
    exchange = serve(response, OK)
    assert (exchange.error, exchange.text, waits) == (None, "ok", [wait])
    assert "Slow down" in exchange.notes[0]


@pytest.mark.parametrize(
    "response",
    [
        *(failure(status, "Oops") for status in (408, 409, 500, 529)),
        *(failure(429, "Oops", retry_after=nonsense) for nonsense in ("-1", "nan", "inf", "soon")),
        Response([DROP], status=None),
        Response([sse({"type": "error", "error": {"type": "overloaded_error", "message": "Oops"}})]),
    ],
)
def test_a_passing_fault_gets_three_attempts_with_growing_waits(response, serve, waits):
    exchange = serve(response)
    assert exchange.error
    assert len(exchange.requests) == 3
    assert 0.5 <= waits[0] < waits[1] <= 1.5


@pytest.mark.parametrize(
    ("response", "cause", "remedy"),
    [
        (failure(401, "No key"), "401: No key", "Set LLMHIST_API_KEY"),
        (failure(402, "Pay up"), "Pay up", "out of credit"),
        (failure(429, "Quota", "insufficient_quota"), "Quota", "out of credit"),
        (failure(429, "Later", retry_after="3600"), "Later", "in 3600 s"),
        (failure(429, "Later", retry_after=formatdate(time.time() + 86400, usegmt=True)), "Later", "Try again in"),
        (failure(500, "Never", x_should_retry="false"), "Never", "server's log"),
        (failure(400, "No temperature here"), "No temperature", "--temperature"),
        (document({"detail": [{"msg": "Extra field"}]}, 422), "Extra field", "options"),
        (Response(["404 page not found"], 404), "404 page not found", "/v1"),
        (Response(["<html>\n<title>Sign in</title>\n</html>"]), "an HTML page (Sign in)", "base URL"),
        (failure(400, "\x1b]0;title\x07\ud83d" + "long\n" * 9999), "\ufffd]0;title\ufffd\ufffdlong long", "options"),
    ],
)
def test_a_lasting_fault_gives_the_servers_words_and_a_remedy_at_once(response, cause, remedy, serve):
    exchange = serve(response)
    first, second = str(exchange.error).split("\n")
    assert cause in first
    assert remedy in second
    assert len(first) < 500
    assert len(exchange.requests) == 1


@pytest.mark.parametrize(
    "message",
    [
        "request (931 tokens) exceeds the available context size",
        "the input length exceeds the context length",
        "This model's Maximum Context Length is 8192 tokens",
        "Please reduce the length of the messages",
        "prompt is too long: 210000 tokens",
        "The input token count (99) exceeds the maximum number",
        "tokens to keep is greater than the context length",
    ],
)
def test_each_servers_way_to_say_too_long_is_known(message, serve):
    error = serve(failure(400, message)).error
    assert isinstance(error, ContextTooLong)
    assert message in str(error)


def test_an_overflow_after_text_is_no_call_to_send_again(serve):
    exchange = serve(Response([*openai_reply("Once", finish=None).steps, sse({"error": "prompt is too long"})]))
    assert exchange.error
    assert not isinstance(exchange.error, ContextTooLong)


@pytest.mark.parametrize(("response", "text"), [(HANG, ""), (openai_reply("Once", STALL), "Once")])
def test_silence_ends_at_the_timeout_and_is_not_retried(response, text, serve, waits):
    exchange = serve(response, timeout=0.5)
    assert "--timeout" in str(exchange.error)
    assert (exchange.text, waits) == (text, [])


def test_a_refused_connection_says_to_start_the_server(ask):
    assert "Start the server" in str(ask("m", f"http://127.0.0.1:{free_port()}").error)


@pytest.mark.parametrize("padding", [0, 390])
def test_a_key_that_the_server_echoes_is_masked_in_errors_and_notes(padding, serve, monkeypatch):
    monkeypatch.setenv("LLMHIST_API_KEY", KEY + "\n")
    exchange = serve(lambda request: failure(500, "x" * padding + request.headers["Authorization"][7:]))
    said = [str(exchange.error), *exchange.notes]
    assert exchange.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert [("[hidden]" in line, "sk-" in line) for line in said] == [(True, False)] * 3
    assert exchange.error.__suppress_context__


def test_credentials_in_the_url_are_sent_but_never_shown(ask):
    with Server(lambda request: failure(400, f"{request.path} {request.headers['Authorization']} canary!")) as server:
        error = ask("m", server.url.replace("//", "//me:canary%21@") + "/v1/?key=canary2").error
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == (
        "/v1/chat/completions?key=canary2",
        "Basic bWU6Y2FuYXJ5IQ==",
    )
    assert "canary" not in str(error)
    assert "bWU6" not in str(error)


def test_a_redirect_is_named_and_not_followed(serve):
    with Server(OK) as elsewhere:
        exchange = serve(Response([], 307, {"Location": elsewhere.url}))
    assert elsewhere.url in str(exchange.error)
    assert elsewhere.requests == []


def test_a_proxy_serves_other_hosts_but_not_this_machine(ask, serve, monkeypatch):
    with Server(openai_reply("proxied")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert serve(OK).text == "ok"
        assert ask("m", "http://models.invalid/v1").text == "proxied"
