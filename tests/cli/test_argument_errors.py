"""Command lines as people mistype them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from llmhist.cli.argument_errors import FIRST_FLAGS
from tests.program import COMMAND, line, on_terminal, run, stored, write_session
from tests.servers import Server, failure, openai_reply


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["append", "-summarize this", "a", "b"], "after --"),
        (["append", "- an item", "b"], "after --"),
        (["append", "-s", "--json", "a", "b"], "no value before --json"),
        (["append", "--session=-x", "a", "b"], "hyphen"),
        (["find", "a", "work"], "use -s"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(home, arguments, remedy):
    path = write_session(home, "work", ("a", "b"))
    result = run(*arguments)
    assert (result.status, remedy in result.err) == (2, True), result.err
    assert list(path.parent.iterdir()) == [path]


def test_text_with_hyphens_and_spaces_is_taken_where_it_is_meant(home):
    assert run("append", "--model=a b", "-s", "my work", "--", "- an item", "--all").status == 0
    assert run("find", "-e", "--all", "-e", "- an", "--all", "--format", "{ref} {model}").out == "my work:1 a b\n"


def test_a_person_who_finds_nothing_is_told_what_else_to_try(home):
    write_session(home, "work", ("Beautiful Soup", "b"))
    shown = on_terminal("find", "soup beautiful").plain
    assert "-i ignores case" in shown
    assert "-e A -e B --all" in shown
    assert vars(run("find", "soup beautiful")) == {"status": 1, "out": "", "err": ""}


def test_next_does_not_move_when_stdout_is_closed(home):
    write_session(home, "default", ("a", "b"))
    assert subprocess.run(["sh", "-c", '"$@" >&-', "sh", *COMMAND, "next"]).returncode == 141
    assert run("next", "--refs").out == "default:1\n"


def test_a_ref_shows_every_message_of_a_log_that_has_its_id(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(b"".join(line({"id": 1, "prompt": prompt, "response": ""}) for prompt in "ab"))
    assert run("show", f"{log}:1", "--prompt").lines == ["a", "b"]


def test_parallel_retries_send_each_prompt_once_with_its_own_context(home):
    write_session(home, "my work", ("earlier", "b"))
    with Server(*[failure(400, "no")] * 3, openai_reply("yes")) as server:
        send = ["send", "-s", "my work", "--base-url", server.url, "-m", "any"]
        for prompt in "abc":
            assert "`llmhist send --retry -s 'my work'`" in run(*send, "--context", 0, prompt).err
        retries = [subprocess.Popen([*COMMAND, *send, "--retry"], stdout=subprocess.DEVNULL) for _ in "abc"]
        assert [each.wait() for each in retries] == [0, 0, 0]
    assert [each["prompt"] for each in stored(home, "my work")] == ["earlier", "c", "b", "a"]
    assert [len(request.json["messages"]) for request in server.requests] == [1] * 6


@pytest.mark.parametrize(
    "arguments", ["list --last", "find a -m", "trim --yes --keep", "show 1 -C", "append a b --history-size"]
)
def test_a_huge_number_is_no_limit(home, arguments):
    write_session(home, "default", ("a", "b"))
    assert run(*arguments.split(), "9" * 30).status == 0


def test_sessions_names_the_flag_for_a_pattern_that_it_cannot_read(home):
    write_session(home, "work", ("a", "b"))
    doubtful, broken = run("sessions", "work|play"), run("sessions", "[work")
    assert (doubtful.status, "--extended" in doubtful.err) == (1, True)
    assert (broken.status, "column" in broken.err) == (2, True)
    assert run("sessions", "-E", "work|play").out.startswith("work\t")


def test_ctrl_c_while_the_program_loads_is_quiet(tmp_path):
    (tmp_path / "typer.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    assert vars(run("list", env={"PYTHONPATH": str(tmp_path)})) == {"status": 130, "out": "", "err": ""}


def test_an_option_that_ends_a_cluster_takes_its_value(home):
    write_session(home, "work", ("- Item", "b"))
    assert run("find", "-ie", "- item", "--refs").out == "work:1\n"
    assert "-s has no value before --json" in run("find", "a", "-is", "--json").err


def test_what_the_first_release_took_as_a_value_is_still_one(home):
    write_session(home, "work", ("ls -t --lines", "b"))
    assert run("check", "--forbid", "-t").status == 1
    assert run("find", "-e", "--lines", "--format", "-t").out == "-t\n"
    assert "--tool has no value before --failed" in run("find", "a", "--tool", "--failed").err


def test_the_table_of_first_flags_is_that_of_the_release():
    released = (Path(__file__).parents[1] / "released" / "1.0.0.txt").read_text().splitlines()
    listed = {
        each.split()[1]: set(re.findall(r"(?<![\w-])--?[\w-]+", each.partition(": ")[2]))
        for each in released
        if each.startswith("llmhist ")
    }
    # Help, and the second name of a switch, were always taken as values.
    never_refused = {"-h", "--help", "--no-github"}
    assert {name: set(flags.split()) for name, flags in FIRST_FLAGS.items()} == {
        name: flags - never_refused for name, flags in listed.items()
    }


def test_json_is_valid_for_a_file_name_that_is_not_utf8(tmp_path):
    log = tmp_path / os.fsdecode(b"\xe9.jsonl")
    log.write_bytes(line({"prompt": "a", "response": "b"}))
    [finding] = run("check", log, "--forbid", "a", "--json").json
    assert finding["file"].endswith("?.jsonl")
    log.with_suffix(".json").write_text('{"theme": "dark"}')
    assert "?.json" in str(run("import", tmp_path, "--json").json[0]["skipped"])
