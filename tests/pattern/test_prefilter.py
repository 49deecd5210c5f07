import random
import sys

import pytest

from llmhist.pattern.engine import compile_source
from llmhist.pattern.matcher import Matcher
from llmhist.pattern.prefilter import Prefilter
from tests.pattern import reference
from tests.program import line

pytest.importorskip("hyperscan")


def passes(pattern, raw, mode="auto", ignore_case=False):
    return Prefilter.build([Matcher(pattern, mode, ignore_case)]).line_ends(raw) == [len(raw)]


@pytest.mark.parametrize("mode", ["literal", "regex", "extended"])
def test_the_prefilter_never_drops_a_match(mode):
    rng, matched, stopped = random.Random(mode), 0, 0
    for _ in range(250):
        ignore_case = rng.random() < 0.3
        pattern, _, sample = reference.pattern(rng, ignore_case, extended=mode == "extended")
        pattern = sample if mode == "literal" else pattern
        if not pattern.strip(" \t\r\n"):
            continue
        matcher = Matcher(pattern, mode, ignore_case)
        if (prefilter := Prefilter.build([matcher])) is None:
            continue
        cores = [sample, sample, sample, sample.upper(), sample.lower(), sample[1:], sample[:-1], "", ""]
        texts = [reference.text(rng, 3) + core + reference.text(rng, 3) for core in cores] + [sample]
        lines = [reference.json_line(rng, {"id": 1, "prompt": text, "response": ""}) for text in texts]
        ends, end = prefilter.line_ends(b"".join(lines)), 0
        for text, raw in zip(texts, lines, strict=True):
            end += len(raw)
            assert end in ends or not matcher.occurs_in(text), (pattern, ignore_case, raw)
            matched += matcher.occurs_in(text)
            stopped += end not in ends
    assert matched > 600
    assert stopped > 150


@pytest.mark.parametrize(
    ("pattern", "mode"),
    [("kubernetes", "auto"), (r"\d\d\d-\d\d\d\d", "auto"), (r"[a-z]+@[a-z]+\.com", "auto"), (r"cat|\d{4}", "extended")],
)
def test_the_prefilter_stops_ordinary_text(pattern, mode):
    assert not passes(pattern, line({"prompt": "Привет-привет 数据数-数据数据", "response": "a@b.org"}), mode, True)


def test_a_line_that_may_hide_a_match_always_passes():
    assert passes("数", b'{"prompt":"\\u6570"}\n')
    assert passes("a/b", b'{"prompt":"a\\/b"}\n')
    assert passes("café", '{"prompt":"café"}\n'.encode("latin-1"))
    assert passes("word", b"\0\0\0\0\n")


@pytest.mark.parametrize(
    ("pattern", "mode"), [("a*", "auto"), ("^$", "auto"), ("a|", "extended"), ("a(?i)b", "extended")]
)
def test_there_is_no_prefilter_where_nothing_is_known_of_a_match(pattern, mode):
    assert Prefilter.build([Matcher(pattern, mode)]) is None


def test_only_two_characters_fold_into_ascii_and_none_past_the_second_plane_has_case():
    others = "".join(chr(point) for point in range(0x80, 0x110000) if not 0xD800 <= point <= 0xDFFF)
    assert sorted(compile_source(r"[\x00-\x7f]", ignore_case=True).findall(others)) == ["ſ", "\u212a"]
    assert max(compile_source(r"[\p{Lu}\p{Ll}\p{Lt}]").findall(others)) < "\U00020000"


def test_without_hyperscan_every_line_is_decoded(monkeypatch):
    monkeypatch.setitem(sys.modules, "hyperscan", None)
    assert Prefilter.build([Matcher("word")]) is None
