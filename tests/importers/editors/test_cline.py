import json

import pytest

from tests.importers.agents.terminal_sources import MS, UUID, write
from tests.importers.editors import editor_sources as sources
from tests.importers.editors.editor_sources import ENVIRONMENT, message, result, task, use
from tests.importers.reading import read_all

START = message("user", "<task>\nq\n</task>", ENVIRONMENT)
FEEDBACK = "\n<feedback>\nuse pnpm\n</feedback>"


@pytest.mark.parametrize(
    ("output", "typed", "error", "denied"),
    [
        (f"The user denied this operation and provided the following feedback:{FEEDBACK}", True, True, True),
        ('{"status":"denied","feedback":"use pnpm"}', True, True, True),
        ('{"status":"approved","feedback":"use pnpm"}\n\nok', True, False, False),
        (f"Still running.\n\nThe user provided the following feedback:{FEEDBACK}", True, False, False),
        ("The user denied this operation.", False, True, True),
        ("Command executed in terminal within working directory '/a'. Exit code: 2\nOutput:", False, True, False),
        (f"Output:\n<task>not typed</task>{FEEDBACK}", False, False, False),
    ],
)
@pytest.mark.parametrize("is_xml", [False, True])
def test_a_result_may_hold_a_refusal_a_failure_or_a_prompt(user, is_xml, output, typed, error, denied):
    asked = "<execute_command>\n<command>npm i</command>\n</execute_command>"
    answered = ["[execute_command for 'npm i'] Result:", output] if is_xml else [result("c", output)]
    answer = message("assistant", asked if is_xml else use("execute_command", "c", command="npm i"))
    entries = read_all(task(user, [START, answer, message("user", *answered, ENVIRONMENT)])).entries
    assert [entry.prompt for entry in entries] == ["q", "use pnpm"][: 1 + typed]
    assert [(call.input, call.error, call.denied) for call in entries[0].calls] == [("npm i", error, denied)]


def test_what_the_extension_adds_is_no_prompt(user):
    mention = "<task>\nsee 'a.md'\n</task>\n\n<file_content path=\"a.md\">\n<task>\nx\n</task>\n</file_content>"
    question = "<ask_followup_question>\n<question>Which?</question>\n</ask_followup_question>"
    messages = [
        message("user", f"<explicit_instructions><task>y</task></explicit_instructions>\n{mention}", ENVIRONMENT),
        message("assistant", "Hello"),
        message("user", "[ERROR] You did not use a tool in your previous response!", "# TODO LIST", ENVIRONMENT),
        message("assistant", "A summary", isSummary=True),
        message("assistant", question),
        message("user", "[ask_followup_question for 'Which?'] Result:\n<answer>\nboth\n</answer>", ENVIRONMENT),
        message("assistant", "Well\n\n[Response interrupted by user]"),
        message("user", "[TASK RESUMPTION] Interrupted.\n<user_message>\ngo on\n</user_message>", ENVIRONMENT),
    ]
    found = read_all(task(user, messages))
    assert found.pairs == [("see 'a.md'", "Hello\n\nWhich?"), ("both", "Well"), ("go on", "")]
    assert [entry.status for entry in found.entries] == [None, "interrupted", None]


def test_xml_arguments_are_verbatim_and_name_their_files(user):
    written = "<write_to_file>\n<path>a.xml</path>\n<content>\n<content>&amp;</content>\n</content>\n</write_to_file>"
    read = "<read_file>\n<args>\n<file><path>a</path></file><file><path>b</path></file>\n</args>\n</read_file>"
    (entry,) = read_all(task(user, [START, message("assistant", f"I use <read_file> here.\n{written}{read}")])).entries
    assert (entry.response, [call.paths for call in entry.calls]) == (
        "I use <read_file> here.",
        [["a.xml"], ["a", "b"]],
    )
    assert entry.calls[0].input == "path: a.xml\ncontent: <content>&amp;</content>"


def test_a_subtask_has_its_parent_and_the_index_gives_tokens_that_nothing_else_does(user):
    path = task(user, [START, message("assistant", "a")], "rooveterinaryinc.roo-cline", UUID)
    write(path.with_name("history_item.json"), {"parentTaskId": "p", "tokensIn": 3, "cacheReads": 90, "tokensOut": 4})
    (chat,) = read_all(path).conversations
    assert (chat.parent, chat.is_sub_agent) == ("p", True)
    assert chat.entries[0].usage == {"input_tokens": 93, "output_tokens": 4, "cached_tokens": 90}


@pytest.mark.parametrize("suffix", ["", "__agent_7"])
def test_the_clis_sub_agent_is_not_its_parent_though_its_file_has_that_id(user, suffix):
    path = sources.cline_cli(user, 1)
    session = json.loads(path.read_bytes()) | {"agent": "subagent", "sessionId": f"{MS}_abcde{suffix}"}
    session["messages"][2]["content"][0]["content"] = '{"result": "", "error": "no", "success": false}'
    (chat,) = read_all(write(path.with_name("agent_7.messages.json"), session)).conversations
    assert (chat.id, chat.parent, chat.is_sub_agent, chat.title) == (f"{MS}_abcde/agent_7", f"{MS}_abcde", True, None)
    assert [(call.output, call.error) for call in chat.entries[0].calls] == [("no", True)]
