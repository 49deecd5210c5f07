import pytest

from tests.program import line, on_terminal, record, run, write_session


@pytest.fixture(autouse=True)
def sessions(home):
    write_session(home, "hooks", ("hello", "hi"), ("Why is the hook flaky?", "Its timeout is short."), title="CI")
    call = {"name": "Bash", "kind": "shell", "input": "make", "output": "segfault"}
    write_session(home, "other", record(1, "Set a timeout", "Done.", tools=[call]))


def test_a_pipe_gets_the_columns_of_find_best_first_and_a_correction_goes_to_stderr():
    result = run("search", "timeouts", "flakiness", "hoko")
    assert [each.split("\t")[0] for each in result.lines] == ["hooks:2", "other:1"]
    assert result.lines[1] == run("find", "Set a").lines[0]
    assert (result.status, result.err) == (0, "llmhist: `hoko` occurs nowhere, so `hook` was searched for\n")


def test_the_forms_for_scripts():
    (hit,) = run("search", "--json", "-n", "1", "flaky timeout").json
    assert 0 < hit["score"] <= 1
    assert hit["matches"] == [{"field": "prompt", "start": 16, "end": 21}, {"field": "response", "start": 4, "end": 11}]
    assert run("search", "-l", "flaky", "timeout").lines == ["hooks", "other"]
    assert (run("search", "-q", "flaky").out, run("search", "-q", "walrus").status) == ("", 1)


def test_a_word_in_calls_only_names_the_flag_that_finds_it():
    result = run("search", "segfault")
    assert (result.status, result.out) == (1, "")
    assert "only in tool calls; add -t" in result.err
    assert run("search", "-t", "--refs", "segfault").lines == ["other:1"]


def test_stdin_can_be_searched_even_with_a_correction():
    log = line({"prompt": "hello", "response": "hi"}) + line({"prompt": "a walrus", "response": "yes"})
    assert run("search", "--path", "-", "--format", "{id} {prompt}", "walrsu", stdin=log).lines == ["2 a walrus"]


def test_a_terminal_shows_the_title_the_ref_and_the_words():
    shown = on_terminal("search", "flaky", "hooks").plain
    assert all(text in shown for text in ("CI", "hooks:2", "the hook flaky?", "1 session, best first"))


def test_no_words_is_an_error():
    result = run("search")
    assert (result.status, result.err) == (2, "llmhist: give some words: llmhist search WORDS\n")
