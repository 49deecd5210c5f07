from tests.importers.agents import terminal_sources as sources
from tests.importers.agents.terminal_sources import UUID, qwen_record
from tests.importers.builders import lines
from tests.importers.reading import read_all

ASK = qwen_record("u", None, "user", {"text": "ask"})


def test_only_what_was_typed_is_a_prompt_and_a_rewind_leaves_a_branch(load):
    result = load(
        lines(
            ASK,
            qwen_record("a", "u", "user", {"text": "<task-notification/>"}, subtype="notification"),
            qwen_record("b", "a", "user", {"text": "Review: …"}, systemPayload={"displayText": "/review"}),
            qwen_record("c", "a", "system", subtype="custom_title", systemPayload={"customTitle": "Herons"}),
            qwen_record("d", "c", "user", {"text": "<system-reminder>Plan.</system-reminder>"}, {"text": "again"}),
        )
    )
    assert [(e.prompt, e.branch) for e in result.entries] == [("ask", False), ("/review", True), ("again", False)]
    assert result.conversations[0].title == "Herons"


def test_sub_agents_and_forks_name_their_parent(load, tmp_path):
    sources.write(tmp_path / "chats.meta.json", {"description": "Count"})
    fork = {"sessionId": "fork", "forkedFrom": {"sessionId": UUID}}
    copied = qwen_record("a", "u", "assistant", {"text": "Hi."}, usageMetadata={"promptTokenCount": 9}, **fork)
    result = load(lines(ASK | {"agentId": "explore-1"}, ASK | fork, copied))
    assert [(each.id, each.parent) for each in result.conversations] == [(f"{UUID}/explore-1", UUID), ("fork", UUID)]
    assert [each.title for each in result.conversations] == ["Count", None]
    assert result.entries[1].usage is None


def test_results_say_how_they_ended_and_long_ones_are_read_whole(tmp_path):
    whole = "Output: all of it\nExit Code: 3\nSignal: 0"
    sources.write(tmp_path / "tmp/hash/a.output", whole.encode())
    responses = [
        {"output": "Tool output was too large.\nThe full output has been saved to: /old/.qwen/tmp/hash/a.output\nEnd"},
        {"output": "Output: x\nExit Code: 1\nExit Code: 0"},
        {"error": "[Operation Cancelled] Reason: User did not allow tool call"},
    ]
    calls = [{"functionCall": {"id": n, "name": "run_shell_command"}} for n in range(3)]
    results = [{"functionResponse": {"id": n, "response": each}} for n, each in enumerate(responses)]
    records = ASK, qwen_record("a", "u", "assistant", *calls), qwen_record("r", "a", "tool_result", *results)
    (entry,) = read_all(sources.write(tmp_path / "projects/p/chats/s.jsonl", lines(*records))).entries
    assert [(call.error, call.denied) for call in entry.calls] == [(True, False), (False, False), (True, True)]
    assert entry.calls[0].output == whole
