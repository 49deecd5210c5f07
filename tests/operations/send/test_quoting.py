import os

import pytest

from llmhist import History, InputError, ProviderError, Ref
from tests.program import files_holding, line, record, write_session
from tests.servers import failure, openai_reply

AGENT = "claude-code-20260301-abcdef0123"
TOKEN = "ghp_" + "aB3" * 12
CALL = {"name": "Bash", "kind": "shell", "input": "go test", "output": f"FAIL {TOKEN}", "error": True, "at": 4}


@pytest.fixture(autouse=True)
def past(home):
    write_session(home, AGENT, record(1, "Fix the cart", "Run:done", tools=[CALL]), ("hunter22", "b"), ("c", "d"))


def test_a_message_goes_before_the_prompt_and_only_its_ref_is_stored(session, server, home):
    message = session.send("Why?", with_="abcdef:1")
    quoted = f'<message ref="{AGENT}:1">\n<prompt>\nFix the cart\n</prompt>\n<response>\nRun:done\n</response>\n'
    assert server.said() == [quoted + "</message>\n\nWhy?"]
    assert (message.prompt, message.with_, len(files_holding(home, "Fix the cart"))) == ("Why?", [f"{AGENT}:1"], 1)


def test_ranges_lines_and_bare_ids_each_give_a_message_once(session):
    session.append("q", "a")
    message = session.send("Why?", with_=["abcdef:2-9\nabcdef:3\n", "1", Ref(AGENT, 1)])
    assert message.with_ == [f"{AGENT}:2", f"{AGENT}:3", "default:1", f"{AGENT}:1"]


def test_calls_stand_in_the_response_and_a_secret_is_masked_now_and_later(session, server):
    notes = []
    session.send("Why?", with_="abcdef:1", with_calls=True, on_note=notes.append)
    (first,) = server.said()
    call = '<call tool="Bash" outcome="failed">\n<input>\ngo test\n</input>\n<output>\nFAIL [REDACTED]\n</output>\n'
    assert f"Run:\n{call}</call>\ndone" in first
    session.send("More", on_note=notes.append)
    assert (server.said()[0], notes) == (first, [f"{AGENT}:1 holds a secret, which is sent as [REDACTED]"])


def test_later_context_leaves_out_what_was_redacted_or_deleted_since(session, server):
    session.send("Why?", with_="abcdef:1-3")
    History().redact("hunter22")
    History().session(AGENT).delete(1)
    session.send("More")
    assert [text in server.said()[0] for text in ("hunter22", "cart", "[REDACTED]", ':3"')] == [
        False,
        False,
        True,
        True,
    ]
    History().session(AGENT).delete_session()
    session.send("More")
    assert server.said()[0] == "Why?"


def test_a_retry_reads_the_messages_again(session, server):
    server.responses = [failure(401, "No"), openai_reply("Fine")]
    with pytest.raises(ProviderError):
        session.send("Why?", with_="abcdef:1-2", with_calls=True)
    History().redact("hunter22")
    session.send(retry=True)
    assert ("hunter22" in server.said()[0], "go test" in server.said()[0], session.unsent()) == (False, True, [])


def test_a_log_is_found_again_from_another_folder(session, server, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(line({"session": "own", "prompt": "logged", "response": "a"}))
    assert session.send("Why?", with_="log.jsonl:1").with_ == [f"{tmp_path}/log.jsonl:1"]
    os.chdir(tmp_path / "history")
    session.send("More")
    assert "logged" in server.said()[0]


def test_the_refs_of_an_imported_message_are_not_followed(session, server, home):
    write_session(home, "default", record(1, origin={"source": "jsonl"}, **{"with": [f"{AGENT}:2"]}))
    session.send("More")
    assert server.said()[0] == "question"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"with_": "abcdef:9"}, "no message"),
        ({"with_": "abcdef:8-9"}, "no messages"),
        ({"with_": "absent:1"}, "no session `absent`"),
        ({"with_": "abcdef"}, "not a ref"),
        ({"with_": "abcdef:" + "1" * 19}, "not a ref"),
        ({"with_": ""}, "empty"),
        ({"with_calls": True}, "--with"),
    ],
)
def test_a_ref_that_names_nothing_is_refused_before_any_request(session, server, options, cause):
    with pytest.raises(InputError, match=cause):
        session.send("Why?", **options)
    assert server.requests == []
