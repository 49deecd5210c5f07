import pytest

from llmhist import History
from tests.program import write_session


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["Why is\nthe sky blue?"], "Why is the sky blue?"),
        (["Implement the following plan:\n\n# Plan: Cache the totals\n\nFirst…"], "Cache the totals"),
        (["Implement the following plan:\r\n\r\n# Plan\r\n\r\n## Context\r\n\r\nTotals are slow."], "Totals are slow."),
        (["Implement the following plan: add a cache"], "add a cache"),
        (["You are a careful reviewer.\n\nLook at the cart."], "Look at the cart."),
        (["You are a poet. Write."], "You are a poet. Write."),
        (["#include <stdio.h> fails"], "#include <stdio.h> fails"),
        (["/review", "", "Hi!", "Fix the lint errors"], "Fix the lint errors"),
        (["/review 158", "other"], "/review 158"),
        (["/review", "yes"], "/review"),
        (["word " * 100], "word " * 15 + "word…"),
        (["x" * 80], "x" * 80),
        ([" "], None),
        ([], None),
    ],
)
def test_a_title_is_the_first_words_that_say_something(home, prompts, title):
    write_session(home, "s", *((prompt, "") for prompt in prompts))
    assert History().session("s").title == History().sessions()[0].title == title


def test_a_derived_title_goes_with_its_prompt(home):
    write_session(home, "s", ("A secret plan", ""), ("Something else", ""))
    History().session("s").delete(1)
    assert History().session("s").title == "Something else"
