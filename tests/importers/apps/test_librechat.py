import pytest

from tests.importers.builders import libre_message, librechat, lines


@pytest.mark.parametrize("key", ["messages", "messagesTree"])
def test_nested_and_listed_messages_give_the_same(load, key):
    prompt = libre_message("u", None, True, "q")
    answers = [libre_message("a", "u", False, "one", unfinished=True), libre_message("b", "u", False, "two")]
    listed, nested = (
        load(lines(librechat(prompt, *answers))),
        load(lines(librechat(prompt | {"children": answers}, key=key))),
    )
    assert (nested.pairs, nested.names) == ([("q", "one"), ("q", "two")], listed.names)
    assert [(each.branch, each.status, each.model) for each in nested.entries] == [
        (True, "interrupted", "gpt-5"),
        (False, None, "gpt-5"),
    ]


def test_an_agent_s_answer_is_read_from_its_parts(load):
    parts = [
        {"type": "think", "think": "hmm"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_call", "tool_call": {"name": "web_search", "args": '{"query":"herons"}', "output": "found"}},
        {"type": "text", "text": {"value": "Done."}},
    ]
    [entry] = load(lines(librechat(libre_message("a", None, False, "", content=parts)))).entries
    assert entry.response == "Looking.\n\nDone."
    assert [(call.kind, call.input, call.output, call.at) for call in entry.calls] == [
        ("web", "query: herons", "found", 8)
    ]


def test_a_newer_shape_is_named(load):
    [cause] = load(lines({"conversationId": "l1", "endpoint": "agents", "exportAt": "", "turns": []})).causes
    assert "a LibreChat export in a shape" in cause
