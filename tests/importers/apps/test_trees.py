"""ChatGPT, Claude.ai and Open WebUI, whose conversations branch."""

import random

import pytest

from tests.importers.builders import EPOCH, array, chatgpt, chatgpt_pair, claude_ai, node, open_webui, said, web_message

PROMPT = node("u", "root", "user", "q", second=1)
FIRST = node("a1", "u", "assistant", "first", second=2)
SECOND = node("a2", "u", "assistant", "second", second=3)


def summary(result):
    return [(entry.key, entry.response, entry.branch) for entry in result.entries]


def test_keys_outlive_an_answer_its_growth_and_its_regeneration(load):
    more = node("more", "a1", "assistant", "more", second=2.5)
    assert summary(load(array(chatgpt(PROMPT)))) == [("u", "", False)]
    assert summary(load(array(chatgpt(PROMPT, FIRST, more)))) == [("u", "first\n\nmore", False)]
    regenerated = chatgpt(SECOND, more, FIRST, PROMPT, current="a2")
    assert summary(load(array(regenerated))) == [("u", "first\n\nmore", True), ("u/a2", "second", False)]


@pytest.mark.parametrize(("current", "branches"), [("a1", [False, True]), (None, [True, False]), ("x", [True, False])])
def test_the_current_node_or_else_the_newest_is_not_a_branch(load, current, branches):
    entries = load(array(chatgpt(PROMPT, FIRST, SECOND, current=current))).entries
    assert [entry.branch for entry in entries] == branches


def test_an_edited_prompt_does_not_repeat_the_message_before_it(load):
    edits = node("e1", "a1", "user", "old", second=3), node("e2", "a1", "user", "new", second=4)
    result = load(array(chatgpt(PROMPT, FIRST, *edits, current="e2")))
    assert summary(result) == [("u", "first", False), ("e1", "", True), ("e2", "", False)]


def test_answers_that_part_half_way_each_have_their_whole_text(load):
    ends = node("x", "a1", "assistant", "x", second=3), node("y", "a1", "assistant", "y", second=4)
    result = load(array(chatgpt(PROMPT, FIRST, *ends, current="y")))
    assert summary(result) == [("u", "first\n\nx", True), ("u/y", "first\n\ny", False)]


def test_whatever_the_links_every_text_is_kept_under_a_key_of_its_own(load):
    rng = random.Random(1)
    for _ in range(200):
        nodes = [node(str(n), str(rng.randrange(9)), rng.choice(["user", "assistant"]), f"<{n}>") for n in range(8)]
        result = load(array(chatgpt(*nodes, current=str(rng.randrange(9)))))
        assert all(f"<{n}>" in str(result.pairs) for n in range(8))
        assert len(set(result.names)) == len(result.names)


def test_a_growing_tree_keeps_every_key_and_only_extends_its_responses(load):
    rng = random.Random(2)
    nodes, before = [], {}
    for n in range(80):
        nodes.append(node(str(n), str(rng.randrange(-1, n)), rng.choice(["user", "assistant"]), f"<{n}>", second=n))
        export = chatgpt(*rng.sample(nodes, len(nodes)), current=str(rng.randrange(n + 1)))
        now = {entry.key: entry.prompt + entry.response for entry in load(array(export)).entries}
        assert all(now[key].startswith(text) for key, text in before.items())
        before = now


def test_chatgpt_keeps_only_what_was_said(load):
    voice = {"content_type": "audio_transcription", "text": "spoken"}
    export = chatgpt(
        node("1", "root", "user", "profile", kind="user_editable_context"),
        node("2", "1", "user", "hidden", metadata={"is_visually_hidden_from_conversation": True}),
        node("3", "2", "user", {"content_type": "image_asset_pointer"}, voice, "typed", kind="multimodal_text"),
        node("4", "3", "assistant", "search()", recipient="web"),
        node("5", "4", "tool", "result"),
        node("6", "5", "assistant", "hmm", kind="thoughts"),
        node("7", "6", "assistant", ""),
        node("8", "7", "assistant", "answer", second=60),
        default_model_slug="gpt-5",
    )
    result = load(array(export))
    assert result.pairs == [("spoken\ntyped", "answer")]
    assert (result.entries[0].model, result.entries[0].timestamp.timestamp()) == ("gpt-5", EPOCH + 60)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\ue203Herons wade.\ue204\ue200cite\ue202turn0search1\ue201", "Herons wade."),
        ('In \ue200entity\ue202["city","Paris",0]\ue201.', "In Paris."),
        ("Wade【3†source】【4:1†a.pdf】 【注意】", "Wade 【注意】"),
        ("cut \ue200cite", "cut cite"),
    ],
)
def test_chatgpt_markers_leave_only_their_visible_words(load, text, shown):
    assert load(array(chatgpt_pair(response=text))).pairs == [("q", shown)]


def test_a_bad_conversation_is_named_and_one_with_no_mapping_is_skipped(load):
    result = load(array({"title": "t", "create_time": 1}, chatgpt_pair(response=7), chatgpt_pair()))
    assert (len(result.entries), result.skips) == (1, ["conversation with no text"])
    assert result.causes == ["record 2: `parts` is neither a string nor an array of blocks"]


def test_claude_ai_prefers_text_blocks_and_cleans_the_flat_text(load):
    blocks = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": " yes"}, {"type": "tool_use"}]
    notice = "```\nThis block is not supported on your current device yet.\n```\n"
    export = claude_ai(
        said("1", "human", "q"),
        said("2", "assistant", "hmm yes", content=blocks),
        said("3", "human", "", attachments=[{"extracted_content": "pasted"}]),
        said("4", "assistant", f"<antThinking>hmm</antThinking>{notice}no"),
    )
    result = load(array(export))
    assert (result.pairs, result.conversations[0].title) == ([("q", "yes"), ("pasted", "no")], None)


def test_claude_ai_retries_are_paired_by_their_parents(load):
    export = claude_ai(
        said("u", "human", "q", parent_message_uuid="00000000-0000-4000-8000-000000000000"),
        said("a", "assistant", "first", parent_message_uuid="u"),
        said("v", "human", "go on", parent_message_uuid="a"),
        said("b", "assistant", "second", parent_message_uuid="u"),
    )
    assert summary(load(array(export))) == [("u", "first", True), ("v", "", True), ("u/b", "second", False)]


def test_open_webui_drops_reasoning_reads_output_items_and_ignores_the_chat_id(load):
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "second"}]}]
    chat = open_webui(
        web_message("u", None, "user", "q"),
        web_message("a", "u", "assistant", '<details type="reasoning">hmm</details>\nfirst'),
        web_message("b", "u", "assistant", "", output=output),
        current="a",
    )
    result = load(array({"id": "one", "created_at": 1, "chat": chat}))
    assert summary(result) == [("u", "first", False), ("u/b", "second", True)]
    assert load(array({"id": "two", "created_at": 2, "chat": chat})).names == result.names
