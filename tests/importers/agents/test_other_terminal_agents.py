"""What is particular to Goose, Amp, Factory Droid and Crush."""

from llmhist.importers.parsing.calls import call
from tests.importers.agents import terminal_sources as sources
from tests.importers.agents.terminal_sources import crush_message, crush_session, droid_message, text
from tests.importers.builders import array, lines
from tests.importers.reading import read_all


def outcomes(result):
    return [(each.output, each.error, each.denied) for entry in result.entries for each in entry.calls]


def test_goose_gives_the_first_message_the_tokens_that_no_answer_accounts_for(load):
    messages = list(sources.goose_messages(2))
    messages[-1]["metadata"] = {"usage": {"inputTokens": 30, "outputTokens": 4}, "outputTokenLimitReached": True}
    result = load(array(sources.goose_session(2) | {"id": "export", "conversation": messages}))
    assert [(entry.usage, entry.status) for entry in result.entries] == [
        ({"input_tokens": 170, "output_tokens": 16, "cached_tokens": 80}, None),
        ({"input_tokens": 30, "output_tokens": 4}, "truncated"),
    ]


def test_gooses_results_say_how_they_ended(load):
    refusal = "The user has declined to run this tool. DO NOT attempt to call this tool again."
    messages = list(sources.goose_messages(2))
    messages[3]["content"][0]["toolResult"] = {"status": "error", "error": "no such tool"}
    messages[8]["content"][0]["toolResult"]["value"] = {"content": [text(refusal)], "isError": True}
    assert outcomes(load(lines(sources.goose_session(2), *messages))) == [
        ("no such tool", True, False),
        (refusal, True, True),
    ]


def test_a_tool_that_views_and_edits_has_the_kind_of_what_it_did():
    kinds = [call("developer__text_editor", {"command": word, "path": "a"}).kind for word in ("view", "write")]
    assert kinds == ["read", "edit"]


def test_amps_results_say_how_they_ended_and_its_project_may_be_on_windows(load):
    thread = sources.amp_thread(4)
    thread["env"]["initial"]["trees"][0]["uri"] = "file:///c%3A/my%20fen"
    thread["messages"][-1]["state"] = {"type": "cancelled"}
    runs = [
        {"status": "done", "result": {"output": "no rule", "exitCode": 2}},
        {"status": "error", "error": {"message": "not found"}},
        {"status": "rejected-by-user"},
        {"status": "in-progress"},
    ]
    for message, run in zip(thread["messages"][2::4], runs, strict=True):
        message["content"][0]["run"] = run
    result = load(array(thread))
    assert outcomes(result) == [
        ("no rule", True, False),
        ("not found", True, False),
        ("", True, True),
        (None, False, False),
    ]
    assert (result.conversations[0].project, result.entries[-1].status) == ("c:/my fen", "interrupted")


def test_a_damaged_message_of_amps_costs_only_itself(load):
    thread = sources.amp_thread(2)
    thread["messages"][3] = 7
    result = load(array(thread))
    assert [cause.partition(":")[0] for cause in result.causes] == ["message 4"]
    assert [entry.response for entry in result.entries] == ["Looking.", "Looking.\n\nreply 1"]


def test_droids_notices_are_not_prompts(load):
    records = [
        sources.DROID_HEADER | {"callingSessionId": "first"},
        droid_message("a", "user", text("Contents of this:\nwhat are they?")),
        droid_message("b", "user", text("The folder holds…"), visibility="llm_only"),
        droid_message("c", "user", text("Request cancelled by user")),
    ]
    (conversation,) = load(lines(*records)).conversations
    assert (conversation.parent, conversation.is_sub_agent, conversation.title) == ("first", True, "Herons")
    assert [(e.prompt, e.status) for e in conversation.entries] == [
        ("Contents of this:\nwhat are they?", "interrupted")
    ]


def test_crush_gives_sub_agents_and_outcomes_but_not_summaries(tmp_path):
    failed = "no rule\nExit code 2\n\n<cwd>/fen</cwd>"
    results = [{"content": failed}, {"content": "User denied permission", "is_error": True}]
    messages = [
        crush_message("a", "user", ("text", {"text": "ask"})),
        crush_message("b", "assistant", *(("tool_call", {"id": n, "name": "bash"}) for n in range(2))),
        crush_message("c", "tool", *(("tool_result", each | {"tool_call_id": n}) for n, each in enumerate(results))),
        crush_message("d", "assistant", ("text", {"text": "In short…"}), is_summary_message=1),
        crush_message("e", "user", ("text", {"text": "Go on.", "hidden": True})),
        crush_message("f", "user", ("text", {"text": "task"}), session="s2"),
        crush_message("g", "assistant", ("finish", {"reason": "canceled"}), session="s2"),
    ]
    sessions = [crush_session(), crush_session("s2", "s1")]
    result = read_all(sources.database(tmp_path / "copy.db", sessions=sessions, messages=messages))
    assert result.pairs == [("ask", ""), ("task", "")]
    assert outcomes(result) == [(failed, True, False), ("User denied permission", True, True)]
    facts = [(each.parent, each.is_sub_agent, each.project, each.entries[0].status) for each in result.conversations]
    assert facts == [(None, False, None, None), ("s1", True, None, "interrupted")]
