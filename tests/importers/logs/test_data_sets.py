"""OpenAI-style messages and ShareGPT."""

import pytest

from tests.importers.builders import array, lines, openai, sharegpt
from tests.importers.logs.records import (
    FUNCTION_CALL,
    calling,
    calls,
    completion,
    endings,
    text,
    tokens,
    tool,
    use,
    used,
    user,
)


@pytest.mark.parametrize("record", [openai, sharegpt])
def test_records_without_ids_are_distinct_and_keep_their_names_as_they_grow(load, record):
    before = load(lines(record("hi", "a"), record("hi", "a"), record("hi", "b", "hi")))
    after = load(lines(record("new", "c"), record("hi", "a", "more"), record("hi", "a"), record("hi", "b", "hi", "d")))
    assert len({conversation.id for conversation in before.conversations}) == 3
    assert len(set(before.names)) == 4
    assert set(before.names) < set(after.names)


def test_files_that_number_their_records_alike_do_not_collide(load):
    assert load(lines(sharegpt("hi", "a", id=0))).names != load(lines(sharegpt("hi", "b", id=0))).names


def test_system_prompts_and_tools_are_left_out(load):
    messages = [
        {"role": "system", "content": "rules"},
        {"role": "assistant", "content": "Welcome"},
        {"role": "user", "content": [{"type": "text", "text": "q"}, {"type": "image_url"}]},
        {"role": "assistant", "tool_calls": []},
        {"role": "tool", "content": {"rows": 3}},
        {"role": "user", "content": [{"type": "tool_result", "content": "output"}]},
        {"role": "assistant", "content": "a"},
    ]
    assert load(lines({"messages": messages})).pairs == load(array(*messages)).pairs == [("", "Welcome"), ("q", "a")]


def test_a_message_whose_text_is_under_another_key_is_an_error(load):
    assert load(lines({"messages": [{"role": "user", "text": "q"}]})).causes == ["`content` is missing"]


def test_a_request_log_gives_each_exchange_once_though_requests_repeat_the_history(load):
    reply = {"choices": [{"message": {"content": "a2\n"}}]}
    first = openai("q1", "a1", "q2", response=reply, model="m", startTime=100, endTime=160)
    later = openai("q1", "a1", "q2", "a2", "q1", response="a3"), openai("q2", "a2", "q4", response="")
    result = load(lines(first, *later))
    assert result.pairs == [("q1", "a1"), ("q2", "a2\n"), ("q1", "a3"), ("q4", "")]
    assert result.entries[0].timestamp is None
    assert (result.entries[1].model, result.entries[1].timestamp.timestamp()) == ("m", 160)


def test_batch_files_give_their_prompts_and_their_responses(load):
    output = {"custom_id": "1", "response": {"body": {"choices": [{"message": {"content": "a"}}]}}}
    assert load(lines({"custom_id": "1", "body": openai("q")}, output)).pairs == [("q", ""), ("", "a")]


@pytest.mark.parametrize("speakers", [("user", "bing"), ("Alice", "Bob")])
def test_sharegpt_speakers_may_have_other_names(load, speakers):
    assert load(array(sharegpt("q", "a", "r", "b", speakers=speakers))).pairs == [("q", "a"), ("r", "b")]


def test_a_rejected_answer_is_a_branch(load):
    entries = load(array(sharegpt("q", chosen={"from": "gpt", "value": "good"}, rejected="bad"))).entries
    assert [(entry.prompt, entry.response, entry.branch) for entry in entries] == [
        ("q", "good", False),
        ("q", "bad", True),
    ]


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (calling("make"), tool("built")),
        (
            {"role": "assistant", "function_call": {"name": "bash", "arguments": '{"command":"make"}'}},
            {"role": "function", "name": "bash", "content": "built"},
        ),
        ({"role": "assistant", "content": [use("a", "make") | {"name": "bash"}]}, user([used("a", [text("built")])])),
        (FUNCTION_CALL, {"type": "function_call_output", "call_id": "c1", "output": "built"}),
    ],
)
def test_calls_of_each_spelling_are_paired_and_change_no_name(load, call, result):
    question, answer = openai("q", "a")["messages"]
    with_call = load(lines({"messages": [question, call, result, answer]}))
    assert (with_call.pairs, calls(with_call)) == ([("q", "a")], [("bash", "make", "built")])
    assert with_call.names == load(lines(openai("q", "a"))).names


def test_words_typed_beside_a_result_are_a_prompt(load):
    said = [user("q"), {"role": "assistant", "content": [use("a", "ls")]}, user([used("a", "no"), text("Stop.")])]
    first, second = load(lines({"messages": said})).entries
    assert (first.calls[0].output, second.prompt, second.calls) == ("no", "Stop.", [])


def test_sharegpts_tool_turns_are_calls(load):
    speakers = "human", "function_call", "observation", "gpt"
    values = "q", '{"name": "weather", "arguments": {"city": "Oslo"}}', "Rain", "a"
    result = load(lines({"conversations": [{"from": s, "value": v} for s, v in zip(speakers, values, strict=True)]}))
    assert (result.pairs, calls(result)) == ([("q", "a")], [("weather", "city: Oslo", "Rain")])
    assert result.names == load(lines(sharegpt("q", "a"))).names


def test_a_plain_logs_call_is_healthy_if_a_later_request_follows_it_up(load):
    first = openai("q", response=completion(calling("make")))
    second = {"messages": [user("q"), calling("make"), tool("built")], "response": completion("a")}
    result = load(lines(first, second))
    assert (result.pairs, calls(result)) == ([("q", ""), ("q", "a")], [("bash", "make", "built")])
    assert [(entry.status, entry.usage) for entry in result.entries] == [(None, tokens(10, 2, 4))] * 2
    assert endings(load(lines(first))) == [("tool_calls", "interrupted")]


def test_in_a_plain_log_an_unknown_ending_is_no_status_and_none_vouches_for_an_empty_response(load):
    assert endings(load(lines(completion("a", "eos"), completion("", "stop")))) == [("eos", None), (None, None)]
