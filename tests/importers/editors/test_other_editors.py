"""What is particular to VS Code's, Continue's and Zed's formats."""

import json

import pytest

from llmhist import History
from tests.importers.agents.terminal_sources import execute, write
from tests.importers.editors import editor_sources as sources
from tests.importers.reading import read_all


def terminal(command, **more):
    data = {"commandLine": {"original": command}, **more.pop("data", {})}
    return {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": data, **more}


def copilot(user, *requests):
    return write(user / "chat.json", sources.copilot_session(*requests))


def test_copilots_answer_names_its_files_and_has_no_fences_of_edits(user):
    reference = {"kind": "inlineReference", "inlineReference": {"path": "/a/b.ts"}}
    edit = [{"value": "\n```\n"}, {"kind": "textEditGroup"}, {"value": "\n```\n"}]
    response = [{"kind": "thinking", "value": "hm"}, *edit, {"value": "See "}, reference, {"value": "."}]
    button = {"message": {"text": "@agent Continue"}, "confirmation": "Continue", "response": [{"value": "More"}]}
    result = read_all(copilot(user, {"message": {"text": "q"}, "response": response}, button | {"isCanceled": True}))
    assert (result.pairs, result.entries[0].status) == ([("q", "See `b.ts`.\n\nMore")], "interrupted")


def test_copilots_calls_come_from_what_was_shown_if_nothing_else_was_kept(user):
    failed = {"terminalCommandOutput": {"text": "no"}, "terminalCommandState": {"exitCode": 1}}
    said = {"value": "Reading", "uris": {"x": {"path": "/a.ts"}}}
    read = {"kind": "toolInvocationSerialized", "toolId": "copilot_readFile", "invocationMessage": said}
    response = [terminal("make", data=failed), terminal("rm x", isConfirmed={"type": 5}), read]
    (entry,) = read_all(copilot(user, {"message": {"text": "q"}, "response": response, "isCanceled": True})).entries
    assert [(c.kind, c.input, c.output, c.paths, c.error, c.denied) for c in entry.calls] == [
        ("shell", "make", "no", [], True, False),
        ("shell", "rm x", None, [], True, True),
        ("read", "Reading", None, ["/a.ts"], False, False),
    ]


def test_copilots_request_that_was_imported_under_way_is_completed_in_place(user, tmp_path):
    history, whole = History(tmp_path / "history"), sources.request(0)
    whole["response"][1] = terminal("ls 0", data={"terminalCommandState": {"exitCode": 2}})
    history.import_chats(copilot(user, whole | {"result": None, "response": whole["response"][:2]}))
    summary = history.import_chats(copilot(user, whole))
    (message,) = history.session(summary.sessions[0]).messages()
    assert (message.response, [(c.output, c.error) for c in message.tools]) == (
        "Looking.\n\nreply 0",
        [("out 0", True)],
    )


@pytest.mark.parametrize(
    ("details", "tokens"), [({"cachedTokens": 40}, 100), ({"cachedTokens": 40, "cacheWriteTokens": 5}, 145)]
)
def test_continues_cached_tokens_are_counted_once_and_a_cancelled_call_is_denied(user, details, tokens):
    session = json.loads((path := sources.continue_(user, 1)).read_bytes())
    session["usage"]["promptTokensDetails"] = details
    session["history"][1]["toolCallState"] = session["history"][1].pop("toolCallStates")[0] | {"status": "canceled"}
    (entry,) = read_all(write(path, session)).entries
    assert (entry.usage["input_tokens"], [call.denied for call in entry.calls]) == (tokens, [True])


def test_zeds_mention_is_named_without_its_text_and_a_damaged_message_costs_only_itself(user):
    mention = {"Mention": {"uri": {"File": {"abs_path": "/a.rs"}}, "content": "injected"}}
    messages = [{"User": {"content": [{"Text": "fix "}, mention]}}, 7, {"Agent": {"content": [{"Text": "a"}]}}]
    result = read_all(sources.threads(user, messages))
    assert [(entry.prompt, entry.response) for entry in result.entries] == [("fix @/a.rs", "a")]
    assert [cause.startswith("message 2 of thread") for cause in result.causes] == [True]


def test_zeds_thread_that_is_cut_short_is_named_and_the_others_are_read(user):
    path = sources.zed(user, 1)
    execute(path, "insert into threads select 'cut', summary, updated_at, data_type, substr(data, 1, 30) from threads")
    result = read_all(path)
    assert len(result.entries) == 1
    assert [cause.startswith("thread cut: the zstd data is cut short") for cause in result.causes] == [True]


def test_continues_cli_counts_each_answer_in_the_servers_own_words(user):
    session = json.loads((path := sources.continue_(user, 2)).read_bytes())
    counts = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
    for item in session["history"][3::4]:
        item["message"]["usage"] = counts
    expected = {"input_tokens": 100, "output_tokens": 10, "cached_tokens": 40}
    assert [entry.usage for entry in read_all(write(path, session)).entries] == [expected] * 2
