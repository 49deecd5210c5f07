import random
import sys
from itertools import accumulate

import pytest

from llmhist.pattern.engine import compile_source
from llmhist.pattern.matcher import Matcher
from llmhist.pattern.prefilter import build
from llmhist.pattern.scanners import by_expressions, by_substrings
from tests.pattern import reference
from tests.program import line

pytest.importorskip("hyperscan")


def passes(pattern, raw, mode="auto", ignore_case=False):
    return build([Matcher(pattern, mode, ignore_case)])(raw) == [len(raw)]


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
        if (prefilter := build([matcher])) is None:
            continue
        cores = [sample, sample, sample, sample.upper(), sample.lower(), sample[1:], sample[:-1], "", ""]
        texts = [reference.text(rng, 3) + core + reference.text(rng, 3) for core in cores] + [sample]
        lines = [reference.json_line(rng, {"id": 1, "prompt": text, "response": ""}) for text in texts]
        ends, end = prefilter(b"".join(lines)), 0
        for text, raw in zip(texts, lines, strict=True):
            end += len(raw)
            assert end in ends or not matcher.occurs_in(text), (pattern, ignore_case, raw)
            matched += matcher.occurs_in(text)
            stopped += end not in ends
    assert matched > 600
    assert stopped > 150


@pytest.mark.parametrize(
    ("pattern", "text"), [("(.)+é+σ", "caféσ"), ('(k|s )+"', 'yes "'), ('(k|s ).*"', 'yes "'), ("(é|σ )*ſ+k", "σ sK")]
)
def test_a_repeated_group_is_found_at_every_offset(pattern, text):
    scan = build([Matcher(pattern, "extended", ignore_case=True)])
    lines = [line({"prompt": "1" * offset + text, "response": "ok"}) for offset in range(130)]
    assert scan(b"".join(lines)) == list(accumulate(map(len, lines)))


@pytest.mark.parametrize("seed", range(2))
def test_nested_groups_with_quantifiers_never_lose_a_match(seed):
    assert compare_nested(random.Random(seed), 120) > 1500


def compare_nested(rng, rounds):
    """How many matching lines the prefilter was asked about. It must pass them all."""
    matched = 0
    for _ in range(rounds):
        pattern, sample = reference.nested_pattern(rng)
        if not pattern.strip(" \t\r\n"):
            continue
        matcher = Matcher(pattern, "extended", ignore_case=rng.random() < 0.6)
        if (prefilter := build([matcher])) is None:
            continue
        cores = [rng.choice([str, str, str.upper, str.lower])(sample()) for _ in range(30)]
        texts = ["1" * rng.randrange(70) + core + "1" * rng.choice([0, 0, 40]) for core in cores]
        lines = [reference.json_line(rng, {"id": 1, "prompt": text}) for text in texts]
        ends = set(prefilter(b"".join(lines)))
        for text, raw, end in zip(texts, lines, accumulate(map(len, lines)), strict=True):
            if matcher.occurs_in(text):
                assert end in ends, (pattern, matcher.ignore_case, raw)
                matched += 1
    return matched


@pytest.mark.parametrize(
    ("pattern", "mode"),
    [("kubernetes", "auto"), (r"\d\d\d-\d\d\d\d", "auto"), (r"[a-z]+@[a-z]+\.com", "auto"), (r"cat|\d{4}", "extended")],
)
def test_the_prefilter_stops_ordinary_text(pattern, mode):
    raw = line({"prompt": "Привет-привет 数据数-数据数据", "response": "a@b.org"})
    assert not any(passes(pattern, raw, mode, ignore_case) for ignore_case in (False, True))
    raw = line({"prompt": "\x1b[31mred\x1b[0m", "response": "\x1f"})
    assert not any(passes(pattern, raw, mode, ignore_case) for ignore_case in (False, True))


def test_a_line_that_may_hide_a_match_always_passes():
    assert passes("数", b'{"prompt":"\\u6570"}\n')
    assert passes("a/b", b'{"prompt":"a\\/b"}\n')
    assert passes("café", '{"prompt":"café"}\n'.encode("latin-1"))
    assert passes("word", b"\0\0\0\0\n")
    for ignore_case in (False, True):
        assert passes("a\ufffdb", b'{"prompt":"a\\uDC00b"}\n', ignore_case=ignore_case)
        assert passes("😀", b'{"prompt":"\\uD83D\\ude00"}\n', ignore_case=ignore_case)
        assert passes("a.b", b'{"prompt":"a\\u001Bb"}\n', ignore_case=ignore_case)
        assert passes("kiss", '{"prompt":"\u212aIſS"}\n'.encode(), ignore_case=ignore_case) == ignore_case
        assert passes("word", b'{"prompt":"\\u001b w\\u006Frd"}\n', ignore_case=ignore_case)
        assert passes("\x1b", b'{"prompt":"\\u001b"}\n', ignore_case=ignore_case)


def test_where_matches_abound_every_line_passes():
    block = b"ab" * 1000 + b"\nc\nab\nab"
    assert by_expressions(["a[bc]"])(block) == [2001, 2003, 2006]


@pytest.mark.parametrize(
    ("pattern", "mode"), [("a*", "auto"), ("^$", "auto"), ("a|", "extended"), ("a(?i)b", "extended")]
)
def test_there_is_no_prefilter_where_nothing_is_known_of_a_match(pattern, mode):
    assert build([Matcher(pattern, mode)]) is None


def test_only_two_characters_fold_into_ascii_and_none_past_the_second_plane_has_case():
    others = "".join(chr(point) for point in range(0x80, 0x110000) if not 0xD800 <= point <= 0xDFFF)
    assert sorted(compile_source(r"[\x00-\x7f]", ignore_case=True).findall(others)) == ["ſ", "\u212a"]
    assert max(compile_source(r"[\p{Lu}\p{Ll}\p{Lt}]").findall(others)) < "\U00020000"


def test_both_scanners_pick_the_lines_that_hold_a_needle_wherever_it_lies():
    rng, picked = random.Random(0), 0
    for _ in range(300):
        needle = bytes(rng.choices(b"ab", k=rng.choice([1, 2, 3, 4, 5, 8, 9, 24, 65, 96])))
        pieces = [needle, needle[:-1], needle[1:], b"\n", b"\n", b"a", b"b", b"\xff", b"c" * rng.randrange(70)]
        block = b"".join(rng.choices(pieces, k=rng.randrange(30)))
        lines = block.split(b"\n")[:-1]
        ends = accumulate(len(each) + 1 for each in lines)
        expected = [end for end, each in zip(ends, lines, strict=True) if needle in each]
        assert by_substrings([[needle]])(block) == by_expressions([needle.decode()])(block) == expected, (needle, block)
        picked += len(expected)
    assert picked > 300


@pytest.mark.parametrize(("library", "pattern"), [("stringzilla", "word"), ("hyperscan", "w.rd")])
def test_without_its_library_every_line_is_decoded(monkeypatch, library, pattern):
    for missing in {library, "hyperscan"}:
        monkeypatch.setitem(sys.modules, missing, None)
    assert build([Matcher(pattern)]) is None
