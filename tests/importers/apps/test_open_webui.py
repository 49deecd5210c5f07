import json
from html import escape

import pytest

from tests.importers.builders import array, open_webui, web_message


def answered(load, content, **more):
    chat = open_webui(web_message("u", None, "user", "q"), web_message("a", "u", "assistant", content, **more))
    return load(array(chat)).entries[0]


@pytest.mark.parametrize("is_in_body", [False, True])
def test_a_call_is_read_from_its_details_element(load, is_in_body):
    arguments, result = escape(json.dumps(json.dumps({"query": 'a "b" > c'}))), escape(json.dumps("one\ntwo"))
    attribute, body = ("", result) if is_in_body else (f' result="{result}"', "")
    tag = f'<details type="tool_calls" done="true" name="search_web" arguments="{arguments}"{attribute}>'
    entry = answered(load, f"Looking.\n{tag}\n<summary>Tool Executed</summary>\n{body}</details>\nDone.")
    assert entry.response == "Looking.\n\nDone."
    assert [(call.kind, call.input, call.output, call.at) for call in entry.calls] == [
        ("web", 'query: a "b" > c', "one\ntwo", 8)
    ]


@pytest.mark.parametrize("content", ["", "Done."])
def test_a_call_is_read_from_output_items(load, content):
    output = [
        {"type": "function_call", "call_id": "1", "name": "clock", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": [{"type": "input_text", "text": "noon"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Done."}]},
    ]
    entry = answered(load, content, output=output, usage={"input_tokens": 3, "output_tokens": 1})
    assert (entry.response, [(call.name, call.output) for call in entry.calls]) == ("Done.", [("clock", "noon")])
    assert entry.usage == {"input_tokens": 3, "output_tokens": 1}
