import os

import pytest

from tests.importers.builders import claude_line, lines
from tests.importers.reading import read_all
from tests.transcript import REFUSAL, SESSION, Transcript, save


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


def calls(result):
    return [call.stored() for entry in result.entries for call in entry.calls]


def test_calls_have_their_kind_input_paths_result_and_place(load):
    transcript = Transcript().user("fix it").says("Looking.").runs('grep "a\\b" x', "Exit code 1", error=True)
    transcript.says("Now the edit.").calls("Edit", file_path="/work/shop/a.py", new_string="x\ny")
    transcript.gets([{"type": "text", "text": "done"}, {"type": "image", "source": {"data": "AAAA"}}])
    transcript.calls("mcp__db__query", filter={"ids": [1, 2]}).gets("stray", call="absent")
    assert calls(load(transcript.data())) == [
        {"name": "Bash", "kind": "shell", "input": 'grep "a\\b" x', "output": "Exit code 1", "error": True, "at": 8},
        {"name": "Edit", "kind": "edit", "paths": ["/work/shop/a.py"], "at": 23}
        | {"input": "file_path: /work/shop/a.py\nnew_string: x\ny", "output": "done\n[image]"},
        {"name": "mcp__db__query", "kind": "other", "input": "filter.ids: 1\nfilter.ids: 2", "at": 23},
        {"name": "unknown", "kind": "other", "input": "", "output": "stray", "at": 23},
    ]


def test_each_request_counts_once_with_its_last_figures_and_its_cached_tokens(load):
    counts = {"input_tokens": 2, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 400}
    transcript = Transcript().user("q").blocks({"type": "thinking"}, id="r1", usage=counts | {"output_tokens": 1})
    transcript.says("a", id="r1", usage=counts | {"output_tokens": 50})
    transcript.says("b", id="r2", usage={"input_tokens": 1000, "output_tokens": 7})
    [entry] = load(transcript.data()).entries
    assert entry.usage == {"input_tokens": 1432, "output_tokens": 57, "cached_tokens": 30}


def test_the_project_is_the_first_folder_and_a_detached_head_is_no_branch(load):
    transcript = Transcript().user("q", gitBranch="HEAD").user("r", cwd="/elsewhere", gitBranch="fix").user("s")
    [conversation] = load(transcript.data()).conversations
    assert (conversation.project, conversation.git_branch) == ("/work/shop", "fix")


def test_words_typed_in_a_refusal_or_an_answer_are_prompts_once(load):
    transcript = Transcript().user("q").is_refused("not that").gets(REFUSAL + "not that", error=True, call="call1")
    transcript.says("a").calls("AskUserQuestion")
    transcript.gets("You can go on", toolUseResult={"answers": {"When?": "in May"}}).says("b")
    transcript.runs("cat log", f"{REFUSAL}only quoted")
    result = load(transcript.data())
    assert result.pairs == [("q", ""), ("not that", "a"), ("in May", "b")]
    assert [call.get("denied") for call in calls(result)] == [True, None, None]


def test_a_queued_prompt_is_kept_once_whether_or_not_a_line_repeats_it(load):
    transcript = Transcript().user("q").queue("enqueue", "only queued").says("a").queue("remove").says("b")
    transcript.queue("enqueue", "repeated").queue("dequeue").user("repeated").says("c")
    transcript.queue("enqueue", "attached").queue("remove")
    transcript.line("attachment", attachment={"type": "queued_command", "prompt": "attached"}).says("d")
    transcript.queue("enqueue", "<task-notification>x</task-notification>").queue("remove").says("e")
    pairs = [("q", "a"), ("only queued", "b"), ("repeated", "c"), ("attached", "d\n\ne")]
    assert load(transcript.data()).pairs == pairs


def test_a_prompt_that_is_still_queued_waits_until_the_session_is_idle(tmp_path):
    path = Transcript().user("q").queue("enqueue", "next").save(tmp_path / "t.jsonl")
    assert read_all(path).pairs == [("q", "")]
    os.utime(path, (0, 0))
    assert read_all(path).pairs == [("q", ""), ("next", "")]


@pytest.mark.parametrize(
    "notice", ["Stop hook feedback:\nlint failed", '<teammate-message teammate_id="a">\nidle\n</teammate-message>']
)
def test_a_programs_notice_is_no_prompt_and_the_answer_to_it_stays(load, notice):
    assert load(Transcript().user("q").says("a").user(notice).says("b").data()).pairs == [("q", "a\n\nb")]


def test_a_tag_that_the_person_quotes_stays(load):
    typed = "Why is `<system-reminder>x</system-reminder>` shown?"
    assert load(Transcript().user(f"<system-reminder>y</system-reminder>\n{typed}").data()).pairs == [(typed, "")]


@pytest.mark.parametrize(("leaf", "title"), [("u0", "Carts"), ("another file's", None)])
def test_a_summary_is_the_title_only_if_it_is_this_sessions(load, leaf, title):
    transcript = Transcript().user("q").line("summary", summary="Carts", leafUuid=leaf)
    assert load(transcript.data()).conversations[0].title == title


def test_long_output_is_read_from_its_side_file_but_never_from_elsewhere(tmp_path):
    folder = tmp_path / "project" / SESSION / "tool-results"
    save(folder / "long.txt", b"all of it \xff")
    (tmp_path / "private.txt").write_text("private")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    transcript = Transcript().user("q")
    for path in ("/moved/long.txt", tmp_path / "private.txt", folder / "link.txt"):
        transcript.runs("make", f"<persisted-output>\nToo large. Full output saved to: {path}\n\nPreview")
    outputs = [call["output"] for call in calls(read_all(transcript.save(tmp_path / "project" / "t.jsonl")))]
    assert [output[:11] for output in outputs] == ["all of it \ufffd", "<persisted-", "<persisted-"]


def test_a_sub_agents_calls_come_from_progress_lines_only_if_its_own_file_is_gone(tmp_path):
    child = Transcript(isSidechain=True, agentId="a1").user("look around").runs("ls", "a.py")
    path = Transcript().user("q").calls("Task").progress("a1", child).gets("seen").save(tmp_path / "t.jsonl")
    parent, agent = read_all(path).conversations
    assert [call.name for call in parent.entries[0].calls] == ["Task"]
    assert (agent.id, agent.parent, agent.entries[0].prompt) == (f"{SESSION}/a1", SESSION, "look around")
    assert [(call.input, call.output) for call in agent.entries[0].calls] == [("ls", "a.py")]
    child.save(tmp_path / SESSION / "subagents" / "agent-a1.jsonl")
    assert len(read_all(path).conversations) == 1


def test_a_background_session_leaves_out_what_it_copied(tmp_path):
    Transcript().user("q").says("a").save(tmp_path / f"{SESSION}.jsonl")
    copy = Transcript("copy", sessionKind="bg").user("q").says("a").user("more").says("b")
    result = read_all(copy.save(tmp_path / "copy.jsonl"))
    assert (result.pairs, result.conversations[0].parent) == ([("more", "b")], SESSION)


def test_a_damaged_record_costs_only_itself(load):
    result = load(Transcript().user("q").user({"not": "content"}).runs("ls", "a.py").data())
    assert ([error.line for error in result.errors], len(calls(result))) == ([2], 1)
