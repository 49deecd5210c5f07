"""Claude Code, Codex CLI and Gemini CLI."""

import pytest

from tests.importers.builders import (
    CODEX_HEADER,
    GEMINI_HEADER,
    TIME,
    claude_line,
    codex_item,
    codex_line,
    gemini,
    lines,
)


def text(words):
    return {"type": "text", "text": words}


def test_claude_code_keeps_only_what_was_typed_and_answered(load):
    transcript = lines(
        {"type": "file-history-snapshot", "messageId": "1"},
        claude_line("user", "1", "Caveat", isMeta=True),
        claude_line("user", "2", "<command-name>/clear</command-name>"),
        claude_line("user", "3", "<local-command-stdout></local-command-stdout>"),
        claude_line("user", "4", [text("<ide_selection>x</ide_selection>"), text("fix it")]),
        claude_line("assistant", "5", [{"type": "thinking", "thinking": "hmm"}, text("Looking.")]),
        claude_line("user", "6", [{"type": "tool_result", "content": "output"}]),
        claude_line("user", "7", "Summary", isCompactSummary=True),
        {"type": "something-new", "sessionId": "s1"},
        claude_line("assistant", "8", [text("Fixed.")]),
        claude_line("assistant", "9", [text("No response requested.")], model="<synthetic>"),
        claude_line("user", "10", [{"type": "tool_result"}, text("stop<system-reminder>x</system-reminder>")]),
        claude_line("user", "11", [text("[Request interrupted by user]")]),
        {"type": "queue-operation", "sessionId": "s1", "content": "later"},
        {"type": "attachment", "sessionId": "s1", "attachment": {"type": "queued_command", "prompt": [text("later")]}},
        claude_line("user", "12", "<command-args>all</command-args><command-name>/init</command-name>"),
        claude_line("assistant", "13", [text("Done.")]),
    )
    result = load(transcript)
    assert result.pairs == [("fix it", "Looking.\n\nFixed."), ("stop", ""), ("later", ""), ("/init all", "Done.")]
    assert (result.entries[0].key, result.entries[0].line, result.entries[0].model) == ("4", 5, "opus")


def test_claude_code_prefers_the_title_that_the_person_chose(load):
    titles = {"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Theirs"}
    assert load(lines(claude_line("user", "1", "q"), *titles)).conversations[0].title == "Mine"


def test_each_session_and_sub_agent_in_a_file_is_a_conversation_of_its_own(load):
    result = load(
        lines(
            claude_line("user", "1", "main"),
            claude_line("user", "2", "task", isSidechain=True),
            claude_line("assistant", "3", "report", isSidechain=True, parentUuid="2"),
            claude_line("user", "4", "other task", isSidechain=True, agentId="x"),
            claude_line("user", "5", "Warmup", isSidechain=True, agentId="y"),
            claude_line("assistant", "6", "done"),
            claude_line("user", "7", "forked", sessionId="s2"),
        )
    )
    assert result.pairs == [("main", "done"), ("task", "report"), ("other task", ""), ("forked", "")]
    assert [conversation.id for conversation in result.conversations] == ["s1", "s1/2", "s1/x", "s2"]
    assert result.skips == ["warm-up of a sub-agent"]


def test_a_transcript_with_only_a_summary_is_skipped_and_not_unknown(load):
    assert load(lines({"type": "summary", "summary": "t", "leafUuid": "1"})).skips == ["conversation with no text"]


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


def test_gemini_keeps_last_versions_merges_mirrors_and_marks_what_was_rewound(load):
    mirror = [gemini("s", "user", "<session_context>x"), gemini("2", "gemini", [{"text": "hmm", "thought": True}])]
    result = load(
        lines(
            GEMINI_HEADER,
            gemini("1", "user", "expanded", displayContent=[{"text": "/init"}]),
            gemini("2", "gemini", ""),
            gemini("3", "user", "see @a\n--- Content from referenced files ---\nx"),
            gemini("2", "gemini", "done"),
            gemini("4", "user", "System: Please continue."),
            gemini("5", "info", "note"),
            gemini("6", "gemini", "seen"),
            {"$rewindTo": "3"},
            {"$set": {"summary": "Herons", "messages": [*mirror, gemini("7", "user", "again")]}},
        )
    )
    assert result.pairs == [("/init", "done"), ("see @a", "seen"), ("again", "")]
    assert [entry.branch for entry in result.entries] == [False, True, False]
    assert result.conversations[0].title == "Herons"


def test_an_old_gemini_session_and_its_twin_have_the_same_names(load):
    messages = [gemini("1", "user", "q"), gemini("2", "gemini", "a")]
    old = load(lines(GEMINI_HEADER | {"messages": messages}))
    assert (old.pairs, old.names) == ([("q", "a")], load(lines(GEMINI_HEADER, *messages)).names)
