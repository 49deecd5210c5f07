import random

from rich.cells import cell_len

from llmhist.text.snippets import preview, snippet
from llmhist.text.spans import mask


def test_a_snippet_fits_its_width_and_shows_the_match():
    rng = random.Random(3)
    for _ in range(2000):
        before, after = ("".join(rng.choices("ab 数😀\n", k=rng.choice([0, 3, 30, 3000]))) for _ in range(2))
        width = rng.randint(12, 90)
        pieces = snippet(f"{before}MATCH{after}", [(len(before), len(before) + 5)], width, cell_len)
        shown = "".join(piece for piece, _ in pieces)
        assert cell_len(shown) <= width
        assert [piece for piece, is_match in pieces if is_match] == ["MATCH"]
        whole = " ".join(f"{before}MATCH{after}".split())
        assert shown.strip("…") in whole
        assert shown == whole or cell_len(whole) > width


def test_overlapping_spans_show_their_text_once():
    assert snippet("abcdef", [(0, 3), (1, 2), (2, 5)], 20) == [("abc", True), ("de", True), ("f", False)]
    assert mask("abcdef", [(2, 5), (0, 3), (1, 2)]) == "[REDACTED]f"


def test_a_preview_marks_where_it_is_cut():
    assert preview("  one\n\ttwo  ", 20) == "one two"
    assert preview("x" * 30, 10) == "x" * 9 + "…"
    assert preview("x" * 30 + "hit" + "y" * 30, 12, (30, 33)) == "…xxxhityyyy…"
