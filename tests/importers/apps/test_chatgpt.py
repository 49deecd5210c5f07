import json

from tests.importers.builders import array, chatgpt, node

PROMPT = node("u", "root", "user", "q")


def tool(name, parent, content, **more):
    return node(name, parent, "tool", content=content, **more)


def test_a_call_gets_the_tool_nodes_below_it_in_order(load):
    nodes = [
        PROMPT,
        node("a", "u", "assistant", "Looking."),
        node("c", "a", "assistant", content={"content_type": "code", "text": "search()"}, recipient="browser"),
        tool("r1", "c", {"content_type": "tether_browsing_display", "result": "one"}),
        tool("r2", "r1", {"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, "two"]}),
        node("p", "r2", "assistant", "1/0", recipient="python"),
        tool("r3", "p", {"content_type": "system_error", "text": "boom"}),
        node("z", "r3", "assistant", "Done."),
    ]
    [entry] = load(array(chatgpt(*reversed(nodes)))).entries
    assert (entry.key, entry.response) == ("u", "Looking.\n\nDone.")
    assert [(call.kind, call.input, call.output, call.error, call.at) for call in entry.calls] == [
        ("web", "search()", "one\n[image]\ntwo", False, 8),
        ("other", "1/0", "boom", True, 8),
    ]


def test_a_regenerated_answer_has_its_own_calls(load):
    nodes = [PROMPT]
    for n in "12":
        nodes += node(f"c{n}", "u", "assistant", n, recipient="web"), node(n, f"c{n}", "assistant", "a", second=int(n))
    entries = load(array(chatgpt(*nodes))).entries
    assert [(entry.key, [call.input for call in entry.calls]) for entry in entries] == [("u", ["1"]), ("u/2", ["2"])]


def test_a_result_with_no_call_is_kept(load):
    found = tool("r", "u", {"text": "page 3"}, author={"role": "tool", "name": "file_search"})
    assert [(call.name, call.output) for call in load(array(chatgpt(PROMPT, found))).entries[0].calls] == [
        ("file_search", "page 3")
    ]


def test_a_research_report_is_a_response_once(load):
    state = json.dumps({"report_message": {"content": {"parts": ["Report.\ue200cite\ue202x\ue201"]}}})
    widget = {"metadata": {"chatgpt_sdk": {"widget_state": state}}}
    nodes = tool("r1", "u", {}, **widget), tool("r2", "r1", {}, **widget), node("a", "r2", "assistant", "Begun.")
    [entry] = load(array(chatgpt(PROMPT, *nodes))).entries
    assert (entry.response, entry.former) == ("Report.\n\nBegun.", ("q", "Begun."))
