import json

import pytest

from llmhist.importers.parsing.keys import digest
from llmhist.importers.registry import FORMATS
from tests.importers.builders import CODEX_HEADER, TIME, codex_item, codex_line, lines


def rollout(shape, *exchanges):
    records = [{"id": "t1", "timestamp": TIME}, {"record_type": "state"}] if shape == "bare" else [CODEX_HEADER]
    said = [("user", "<environment_context>x</environment_context>"), ("developer", "rules")]
    said += [turn for exchange in exchanges for turn in zip(("user", "assistant"), exchange, strict=True)]
    for position, (role, words) in enumerate(said):
        item = codex_item(role, words)
        records.append(item if shape == "bare" else codex_line("response_item", **item))
        side = "user" if role == "user" else "agent"
        if position > 1 and shape in ("events", "both"):
            records.append(codex_line("event_msg", type=f"{side}_message", message=words))
        if position > 1 and shape in ("completed", "both"):
            item = {"type": f"{side.title()}Message", "id": str(position), "content": [{"type": "Text", "text": words}]}
            records.append(codex_line("event_msg", type="item_completed", item=item))
    return lines(*records)


@pytest.mark.parametrize("shape", ["bare", "items", "events", "completed", "both"])
def test_every_shape_of_a_codex_rollout_gives_the_same_messages_and_keys(load, shape):
    exchanges = [("go on", "one"), ("go on", "two")]
    result = load(rollout(shape, *exchanges))
    assert result.pairs == exchanges
    assert result.names == load(rollout("events", *exchanges)).names
    assert len(set(result.names)) == 2


def test_a_codex_fork_keeps_its_own_id_and_an_answer_that_no_event_has(load):
    result = load(
        lines(
            CODEX_HEADER,
            codex_line("session_meta", id="parent"),
            codex_line("event_msg", type="user_message", message="# Context\n\n## My request for Codex:\nwhy?\n"),
            codex_line("turn_context", model="gpt-5"),
            codex_line("response_item", **codex_item("assistant", "because")),
            codex_line("event_msg", type="thread_name_updated", thread_name="Herons"),
        )
    )
    [conversation] = result.conversations
    assert (conversation.id, conversation.title, result.entries[0].model) == ("t1", "Herons", "gpt-5")
    assert result.pairs == [("why?", "because")]


PARENT, FORK = "019e0000-1000-7000-8000-000000000001", "019e0000-3000-7000-8000-000000000002"


def event(kind, **facts):
    return codex_line("event_msg", type=kind, **facts)


def item(kind, **facts):
    return codex_line("response_item", type=kind, **facts)


def asks(words):
    return event("user_message", message=words)


def answers(words):
    return event("agent_message", message=words)


def use(id, name, arguments, output):
    made = item("function_call", call_id=id, name=name, arguments=json.dumps(arguments))
    return made, item("function_call_output", call_id=id, output=output)


def tokens(total, last):
    counts = ({"input_tokens": n, "cached_input_tokens": n // 2, "output_tokens": n // 10} for n in (total, last))
    return event("token_count", info=dict(zip(("total_token_usage", "last_token_usage"), counts, strict=True)))


def test_calls_stand_where_they_were_made_with_their_kinds_and_paths(load):
    patch = "*** Begin Patch\n*** Update File: cart.go\n+x\n*** End Patch"
    [entry] = load(
        lines(
            CODEX_HEADER,
            asks("fix it"),
            *use("1", "shell", {"command": ["bash", "-lc", 'grep "a b" .']}, [{"type": "input_text", "text": "hit"}]),
            answers("Found."),
            item("web_search_call", action={"query": "herons"}),
            *use("2", "shell", {"command": ["apply_patch", patch]}, "Done"),
            item("custom_tool_call", call_id="3", name="apply_patch", input=patch),
            item("function_call_output", call_id="lost", output=[{"type": "input_image", "image_url": "data:"}]),
            answers("Fixed."),
        )
    ).entries
    assert [(call.kind, call.input, call.output, call.paths, call.at) for call in entry.calls] == [
        ("shell", 'grep "a b" .', "hit", [], 0),
        ("web", "query: herons", None, [], 6),
        ("edit", patch, "Done", ["cart.go"], 6),
        ("edit", patch, None, ["cart.go"], 6),
        ("other", "", "[image]", [], 6),
    ]


@pytest.mark.parametrize(
    ("output", "facts", "outcome"),
    [
        ("Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 2\nOutput:\n", {}, (True, False)),
        ("Exit code: 0\nOutput:\nProcess exited with code 2\nexec command rejected by user", {}, (False, False)),
        ("Exit code: 1\nOutput:\n", {}, (True, False)),
        ('{"output":"no","metadata":{"exit_code":1}}', {}, (True, False)),
        ("Process running with session ID 1", {"exit_code": 101}, (True, False)),
        ("", {"result": {"Ok": {"isError": True}}}, (True, False)),
        ("", {"status": "declined"}, (True, True)),
        ("exec command rejected by user", {}, (True, True)),
    ],
)
def test_a_failure_is_known_from_the_header_or_the_event(load, output, facts, outcome):
    ending = event("exec_command_end", call_id="1", **facts)
    [entry] = load(lines(CODEX_HEADER, asks("q"), *use("1", "exec_command", {"cmd": "make"}, output), ending)).entries
    assert ("error" in entry.calls[0].stored(), entry.calls[0].denied) == outcome


def test_output_that_was_shortened_for_the_model_is_taken_from_the_event(load):
    made, result = use("1", "exec_command", {"cmd": "make"}, "a…90 tokens truncated…z")
    ending = event("exec_command_end", call_id="1", aggregated_output="a" * 50 + "z")
    assert load(lines(CODEX_HEADER, asks("q"), made, ending, result)).entries[0].calls[0].output == "a" * 50 + "z"


def test_each_request_is_counted_once(load):
    recorded = codex_line("token_usage_record", response_id="r", usage={"input_tokens": 100})
    counts = event("token_count", info=None), tokens(100, 100), recorded, tokens(100, 100), tokens(300, 200)
    result = load(lines(CODEX_HEADER, asks("q"), *counts, asks("r"), tokens(300, 200)))
    assert [entry.usage for entry in result.entries] == [
        {"input_tokens": 300, "output_tokens": 30, "cached_tokens": 150},
        None,
    ]
    assert load(lines(CODEX_HEADER, asks("q"), recorded, recorded)).entries[0].usage == {"input_tokens": 100}


def test_an_interruption_marks_its_message_only(load):
    result = load(lines(CODEX_HEADER, asks("q"), event("turn_aborted"), tokens(10, 10), asks("r"), tokens(20, 10)))
    assert [entry.status for entry in result.entries] == ["interrupted", None]


def test_a_fork_leaves_out_its_copy_where_the_parent_lies_beside_it(load, tmp_path):
    fork = lines(
        codex_line("session_meta", id=FORK, forked_from_id=PARENT, cwd="/shop", git={"branch": "main"}),
        event("task_started", turn_id="019e0000-2000-7000-8000-000000000003"),
        *(asks("go on"), answers("one"), tokens(100, 100)),
        event("task_started", turn_id="019e0000-4000-7000-8000-000000000004"),
        *(asks("go on"), tokens(100, 100), answers("two"), tokens(120, 20)),
    )
    (tmp_path / "sessions/2026/03/01").mkdir(parents=True)
    alone = load(fork, name := f"sessions/2026/03/01/rollout-1-{FORK}.jsonl")
    assert [(entry.response, (entry.usage or {}).get("input_tokens")) for entry in alone.entries] == [
        ("one", None),
        ("two", 20),
    ]
    assert [(each.project, each.git_branch, each.parent) for each in alone.conversations] == [("/shop", "main", PARENT)]
    (tmp_path / name.replace(FORK, PARENT)).touch()
    assert load(fork, name).names == alone.names[1:]


def test_an_answer_to_a_question_is_a_prompt_that_shifts_no_key(load):
    given = json.dumps({"answers": {"when": {"answers": ["Later", "user_note: after lunch"]}}})
    result = load(lines(CODEX_HEADER, asks("q"), *use("1", "request_user_input", {}, given), answers("a"), asks("q")))
    assert result.pairs == [("q", ""), ("Later\nafter lunch", "a"), ("q", "")]
    assert [(each.key, each.response) for each in result.entries[0].former_grouping.entries] == [(digest("q"), "a")]
    assert result.entries[2].key == f"{digest('q')}#2"


@pytest.mark.parametrize("has_event", [True, False])
@pytest.mark.parametrize("has_commentary", [True, False])
def test_a_plan_is_kept_once_without_its_tags(load, has_event, has_commentary):
    tagged = "<proposed_plan>\n# Plan\n</proposed_plan>"
    said = [answers("Hm.")] * has_commentary + [event("item_completed", item={"type": "Plan", "text": "# Plan\n"})]
    said = [*said[: None if has_event else 0], codex_line("response_item", **codex_item("assistant", tagged))]
    [entry] = load(lines(CODEX_HEADER, asks("q"), *said)).entries
    expected = ("Hm.\n\n# Plan", "Hm.") if has_event and has_commentary else ("# Plan", tagged)
    assert (entry.response, entry.former[1]) == expected


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nwhy?\n", "why?"),
        ("# Notes\n\n## My request:\nwhy?", None),
        ("<skill>x</skill> is printed, why?", None),
        ('<hook_prompt id="1">sort the imports</hook_prompt>', ""),
    ],
)
def test_an_event_loses_only_what_codex_put_there_and_keeps_its_key(load, text, prompt):
    [entry] = load(lines(CODEX_HEADER, asks(text), answers("a"))).entries
    assert (entry.prompt, entry.former) == ((text, None) if prompt is None else (prompt, (text, "a")))
    assert entry.key == digest(text)


def test_items_keep_the_words_after_an_injected_element(load):
    texts = ["<recommended_plugins>x</recommended_plugins>", "first", "<turn_aborted>x</turn_aborted>\nsecond"]
    result = load(lines(CODEX_HEADER, *(codex_line("response_item", **codex_item("user", text)) for text in texts)))
    assert result.pairs == [("first", ""), ("second", "")]


def test_the_request_for_an_approval_review_is_no_prompt(load):
    header = codex_line("session_meta", id="t2", parent_thread_id="t1", source={"subagent": {"other": "guardian"}})
    result = load(lines(header, asks("[1] user: publish"), answers("allow")))
    assert (result.pairs, result.conversations[0].parent) == ([("", "allow")], "t1")
    assert result.conversations[0].is_sub_agent


def test_what_was_rolled_back_is_a_branch(load):
    question = use("1", "request_user_input", {}, '{"answers":{"x":{"answers":["yes"]}}}')
    back = event("thread_rolled_back", num_turns=1)
    result = load(lines(CODEX_HEADER, asks("a"), asks("b"), asks("c"), *question, back, back, asks("d")))
    assert [entry.prompt for entry in result.entries if entry.branch] == ["b", "c", "yes"]


def test_the_index_gives_the_latest_name_and_is_watched_for_the_threads_that_it_names(load, tmp_path):
    (tmp_path / "sessions").mkdir()
    index = tmp_path / "session_index.jsonl"
    index.write_bytes(lines({"id": FORK, "thread_name": "Old"}, {"id": FORK, "thread_name": "New"}) + b'{"id":')
    name = f"sessions/rollout-1-{FORK}.jsonl"
    assert load(lines(codex_line("session_meta", id=FORK), asks("q")), name).conversations[0].title == "New"
    assert FORMATS["codex"].companions(str(tmp_path / name)) == [str(index)]
    assert FORMATS["codex"].companions(str(tmp_path / name.replace(FORK, PARENT))) == []
