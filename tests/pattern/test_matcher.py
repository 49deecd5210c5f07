import json
import random

import pytest

from llmhist import PatternError
from llmhist.pattern.matcher import Matcher
from tests.pattern import reference
from tests.shared import DATA, needs_data


def first(pattern, text, mode="auto", ignore_case=False):
    return next(Matcher(pattern, mode, ignore_case).spans(text), None)


@needs_data
@pytest.mark.parametrize("mode", ["auto", "regex", "extended"])
def test_the_public_suites_pass_with_their_spans(mode):
    cases = [json.loads(line) for path in (DATA / "regex").glob("*.jsonl") for line in path.read_bytes().splitlines()]
    assert len(cases) == 148
    for case in cases:
        span = first(case["pattern"], case["text"], mode)
        assert (span is not None) == case["match"] == Matcher(case["pattern"], mode).occurs_in(case["text"]), case
        assert case["span"] is None or list(span) == case["span"], case


@pytest.mark.parametrize("mode", ["regex", "extended"])
def test_the_matcher_agrees_with_an_independent_reference(mode):
    rng, matched = random.Random(mode), 0
    for _ in range(600):
        ignore_case = rng.random() < 0.3
        pattern, regex, sample = reference.pattern(rng, ignore_case, extended=mode == "extended")
        if not pattern.strip(" \t\r\n"):
            continue
        matcher = Matcher(pattern, mode, ignore_case)
        for text in (sample, reference.text(rng) + sample + reference.text(rng), sample[1:], reference.text(rng)):
            expected = regex.search(text)
            assert next(matcher.spans(text), None) == (expected and expected.span()), (pattern, text, ignore_case)
            assert matcher.occurs_in(text) == bool(expected)
            matched += bool(expected)
    assert matched > 1000


@pytest.mark.parametrize(
    "pattern", ["word", "two words", "$HOME", "a^b", "a|b", "f(x)", "why?", "x{2}", "a]", "550e8400-e29b", 'say "hi"']
)
def test_a_pattern_with_no_construct_is_text(pattern):
    assert not Matcher(pattern).is_regex
    assert first(pattern, f"_{pattern}_") == (1, len(pattern) + 1)


@pytest.mark.parametrize("pattern", ["^a", "a$", "a.b", "[ab]", r"\d", r"a\nb", r"a\?", "a*", "a+"])
def test_a_pattern_with_a_construct_is_a_regex(pattern):
    assert Matcher(pattern).is_regex
    assert not Matcher(pattern, "literal").is_regex


@pytest.mark.parametrize(
    ("pattern", "column"),
    [
        *[("C++", 3), ("*.py", 1), ("[abc", 1), (r"C:\Users", 3), ("a**", 3), ("^*", 2), ("a\\", 2), ("x[z-a]", 3)],
        *[("[]", 1), ("a[^]", 2), (r"[a-\d]", 2), (r"\1", 1), (r"a\b", 2), ("[a-", 1), ("[a\\", 3)],
    ],
)
def test_a_pattern_that_does_not_parse_is_text_by_default_and_an_error_as_a_regex(pattern, column):
    assert str(Matcher(pattern).parse_error).endswith(f"at column {column}")
    assert first(pattern, f"_{pattern}") == (1, len(pattern) + 1)
    with pytest.raises(PatternError, match=f"at column {column}"):
        Matcher(pattern, "regex")


@pytest.mark.parametrize(
    "pattern", ["a|b", "colou?r", r"\w{20}", "a{2,}", "a{1,3}", "(ab)+", "(ab)*", "(abc)", "^(a(b))$", "[[:alpha:]]"]
)
def test_syntax_that_the_dialect_lacks_is_doubtful(pattern):
    assert Matcher(pattern).doubt
    with pytest.raises(PatternError, match=r"--extended.*--literal"):
        Matcher(pattern, "regex")


@pytest.mark.parametrize(
    "pattern",
    ["Traceback (most recent call last)", r"a\|b", "[|?]", "[]|]", "(a) and (b)", "{name}", r"\(ab\)+", "x[1:2]", "("],
)
def test_plain_uses_of_those_characters_are_not_doubtful(pattern):
    assert Matcher(pattern, "regex").doubt is None


@pytest.mark.parametrize("mode", ["auto", "literal", "regex", "extended"])
@pytest.mark.parametrize("pattern", ["", " ", " \t\r\n", "a\0b", "a" * 4097, "caf\udce9"], ids=range(6))
def test_some_patterns_are_errors_in_every_mode(pattern, mode):
    with pytest.raises(PatternError):
        Matcher(pattern, mode)


@pytest.mark.parametrize("mode", ["auto", "extended"])
def test_anchors_are_the_ends_of_the_text_and_the_dot_crosses_lines(mode):
    assert first("a$", "a\n", mode) is None
    assert first("^b", "a\nb", mode) is None
    assert first(r"a\n$", "a\n", mode) == (0, 2)
    assert first("a.*c", "a\nc\nc!", mode) == (0, 5)


@pytest.mark.parametrize(
    ("pattern", "text", "span"),
    [
        (r"\w{3}", "!数据é!", (1, 4)),
        (r"[^\W\d]+", "٣_é1", (1, 3)),
        (r"[a\W-z]+", "bb-z!a", (2, 6)),
        (r"\Q\d.\E+", r"1 \d..", (2, 6)),
        ("(?i)É", "é", (0, 1)),
        ("a(?i)b", "AB aB", (3, 5)),
        ("(?m)^b$", "a\nb\n", (2, 3)),
        (r"\p{Han}+|\x41", "a数据", (1, 3)),
        ("a{,2}", "a{,2}", (0, 5)),
    ],
)
def test_extended_syntax_has_unicode_classes(pattern, text, span):
    assert first(pattern, text, "extended") == span


@pytest.mark.parametrize("pattern", ["(a", r"(a)\1", "(?=a)", r"\C", "a{1001}", r"(\w{1000}){1000}"])
def test_what_re2_lacks_is_refused(pattern):
    with pytest.raises(PatternError):
        Matcher(pattern, "extended")


def test_spans_count_code_points_and_do_not_overlap():
    assert list(Matcher("aa").spans("😀aaaaa")) == list(Matcher("aa", "regex").spans("😀aaaaa")) == [(1, 3), (3, 5)]
    assert list(Matcher("a*").spans("baab")) == [(0, 0), (1, 3)]


def test_a_pattern_that_makes_other_engines_backtrack_finishes():
    assert not Matcher(".*a.*a.*a.*a.*a.*b").occurs_in("a" * 200_000)
