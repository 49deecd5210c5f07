"""`--schema`, `--no-store`, `--unsent` and `--discard`, mostly as they are typed."""

from pathlib import Path

import pytest

from llmhist import History, ProviderError
from llmhist.errors import SchemaError
from tests import samples
from tests.program import run, stored, write_session
from tests.servers import DROP, failure, openai_reply


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_response_that_does_not_fit_is_stored_and_the_status_is_2(server, home):
    Path("s.json").write_text('{"type": "integer"}')
    server.responses = [openai_reply("7"), openai_reply('"seven"')]
    fitting, other = (run("send", "Count", "--schema", "s.json") for _ in range(2))
    assert (fitting.status, fitting.out, other.status, other.out) == (0, "7\n", 2, '"seven"\n')
    assert '$ fails "type": "integer"; it is stored as default:2' in other.err
    assert (len(stored(home)), History().session().unsent()) == (2, [])


def test_a_retry_keeps_the_schema(session, server):
    server.responses = [failure(401, "No"), openai_reply("seven")]
    with pytest.raises(ProviderError):
        session.send("Count", schema={"type": "integer"})
    with pytest.raises(SchemaError, match="not JSON"):
        session.send(retry=True)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--schema", "absent.json"], "absent.json can't be read"),
        (["--with", "3"], "no message default:3"),
        (["-a", "."], "Is a directory"),
        (["--no-store", "--refs"], "no ref"),
        (["--discard"], "sends nothing"),
    ],
)
def test_bad_input_is_exit_2_before_any_request(server, home, args, cause):
    result = run("send", "Hi", *args)
    assert (result.status, server.requests, cause in result.err, home.exists()) == (2, [], True, False)


@pytest.mark.parametrize("response", [failure(401, "No"), openai_reply("Part", DROP), openai_reply("Fine")])
def test_no_store_uses_the_context_and_writes_nothing_however_it_ends(server, home, response):
    write_session(home, "default", ("q", "a"), ("r", "b"))
    before, server.responses = snapshot(home), [response]
    options = ["--system", "Be brief", "--history-size", 1, "-a", "-"]
    result = run("send", "--no-store", "Hi", *options, stdin=samples.png())
    assert (server.said()[:3], snapshot(home), "--retry" in result.err) == (["Be brief", "q", "a"], before, False)
    assert server.said()[-1][0]["type"] == "image_url"


def test_no_store_prints_a_message_without_an_id_and_can_ask_about_a_log(server, home):
    Path("log.jsonl").write_text('{"prompt": "q", "response": "a"}\n')
    (printed,) = run("send", "--no-store", "--json", "-s", "log.jsonl", "Hi").json
    assert (printed["id"], printed["response"], server.said(), home.exists()) == (None, "Fine", ["q", "a", "Hi"], False)


def test_unsent_lists_the_kept_prompts_and_discard_drops_them(session, server):
    server.responses = [failure(401, "No")]
    Path("a.png").write_bytes(samples.png())
    for options in ({}, {"attach": "a.png"}):
        with pytest.raises(ProviderError):
            session.send("Look\nhere", **options)
    assert run("send", "--unsent").lines == ["Look here\t", "Look here\ta.png"]
    assert run("send", "--unsent", "--json").json[0] == {"prompt": "Look\nhere", "session": "default"}
    assert "dropped 2 unsent prompts" in run("send", "--discard").err
    assert (run("send", "--unsent").status, len(server.requests)) == (1, 2)


def test_discard_clears_a_damaged_file(session, home):
    (path := home / "state/sessions/default/unsent").parent.mkdir(parents=True)
    path.write_text("[{")
    assert (session.discard(), path.exists()) == (0, False)


def test_an_unknown_finish_reason_is_stored_with_the_part_received(server, home):
    server.responses = [openai_reply("Part", finish="abort")]
    assert run("send", "Hi").status == 2
    assert [(each["status"], each["ending"]) for each in stored(home)] == [("interrupted", "abort")]


def test_a_new_session_that_is_named_like_a_ref_or_a_short_name_is_pointed_out(server, home):
    write_session(home, "work", ("q", "a"))
    write_session(home, "codex-20260301-abcdef0123", ("q", "a"))
    assert "llmhist fork work:3 NAME" in run("send", "-s", "work:3", "Hi").err
    assert "needs its exact name" in run("append", "-s", "abcdef", "q", "a").err
    assert [run("append", "-s", name, "q", "a").err for name in ("work:3", "other:3")] == ["", ""]
