"""The line scanner, against a full CommonMark parser."""

import random

import pytest
from markdown_it import MarkdownIt

from llmhist.text.fences import code_blocks, open_fence

PARSER = MarkdownIt("commonmark", {"html": False}).disable("inline")
STARTS = ["", "", "", "", " ", "  ", "  ", "   ", "- ", "* ", "1. ", "2) ", "10. ", "> ", "- - ", "> - ", "  - "]
CONTENTS = ["```", "```", "````", "~~~", "```py", "``` a`b", "text", "text", "a\tb", "# h", "---", "===", "* * *"]


def parsed(text):
    fences = (token.content for token in PARSER.parse(text) if token.type == "fence")
    last = PARSER.parse(f"{text}\n\nafter")[-1]
    return [code.removesuffix("\n") + "\n" for code in fences if code], last.markup if last.type == "fence" else None


@pytest.mark.parametrize(
    ("text", "blocks", "marker"),
    [
        ("no code", [], None),
        ("```py\nx\n```", ["x\n"], None),
        ("````\n```\ncut", ["```\ncut\n"], "````"),
        ("~~~\r\na\r\n```\r\n", ["a\n```\n"], "~~~"),
        ("``` not `a` fence", [], None),
        ("    ```\n    indented code", [], None),
        ("1. step\n   ```\n   cut", ["cut\n"], None),
        ("- ```make\n  all:\n  \tcc\n  ```\n", ["all:\n\tcc\n"], None),
        ("-\t```\n\tx\n\t\ty\n\t```", ["x\n\ty\n"], None),
        ("- item\nlazy\n  ```\n  cut", ["cut\n"], None),
        ("- item\n\ntext\n  ```\n  cut", ["cut\n"], "```"),
        ("> ```\n> quoted\n\n```\ncut", ["quoted\n", "cut\n"], "```"),
    ],
)
def test_fences_are_found_where_commonmark_has_them(text, blocks, marker):
    assert (code_blocks(text), open_fence(text)) == (blocks, marker) == parsed(text)


def test_random_lists_quotes_and_fences_agree_with_the_parser():
    rng = random.Random(9)
    for _ in range(3000):
        lines = ("" if rng.random() < 0.15 else rng.choice(STARTS) + rng.choice(CONTENTS) for _ in range(7))
        text = "\n".join(lines)
        assert (code_blocks(text), open_fence(text)) == parsed(text), text


def test_endless_nesting_and_long_runs_are_survived():
    text = "- " * 20_000 + "x" + "\n" * 5000 + "`" * 50_000 + "x`\n" + "- " * 20_000 + "y\n\n```\ncut"
    assert open_fence(text) == "```"
