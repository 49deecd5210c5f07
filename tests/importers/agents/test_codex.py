import pytest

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
