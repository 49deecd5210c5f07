from tests.importers.builders import claude_line, lines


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
