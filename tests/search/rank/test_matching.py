"""Which words find which text."""

import unicodedata

import pytest

from llmhist import History, InputError
from tests.program import write_session


def marked(home, words, text):
    """The stretches of a text that the words find, or None if it is no result."""
    write_session(home, "chat", ("…", text))
    hit = next(History().search(words), None)
    return hit and [text[start:end] for _, start, end in hit.matches]


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("words", "text", "found"),
    [
        ("flakiness", "A flaky test", ["flaky"]),
        ("tries making", "I tried to make it", ["tried", "make"]),
        ("buying children", "She bought it for her child", ["bought", "child"]),
        ("bought", "buys", ["buys"]),
        ("config", "configure the configs", ["configure", "configs"]),
        ("cat", "concatenate the category of cats", ["cats"]),
        ("parsing config", "call parseConfigFile now", ["parse", "Config"]),
        ("parsing config", "call parse_config_file now", ["parse", "config"]),
        ("parsing config", "PARSE_CONFIG_FILE", ["PARSE", "CONFIG"]),
        ("http server", "HTTPServer", ["HTTP", "Server"]),
        ("parseConfigFile", "parsing of files", ["parsing", "files"]),
        ("parseconfigfile", "x.parseConfigFile()", ["parseConfigFile"]),
        ("cafe", "“Un CAFÉ”", ["CAFÉ"]),
        ("CAFÉ", "cafes", ["cafes"]),
        ("café", decomposed("é un café noir"), [decomposed("café")]),
        (decomposed("résumé"), "😀 my résumé!", ["résumé"]),
        ("strasse lodz", "Straße, Łódź", ["Straße", "Łódź"]),
        ("ошибка красный", "ОШИБКИ красного", ["ОШИБКИ", "красного"]),
        ("ελληνικα", "Ελληνικά", ["Ελληνικά"]),
        ("数据库超时", "连接数据库的时候超时了", ["数据库", "超时"]),
        ("猫", "我的猫很好", ["猫"]),
        ("redis缓存", "用Redis做缓存", ["Redis", "缓存"]),
        ("データベース", decomposed("このデータベースは"), [decomposed("データベース")]),
        ("데이터", "그 데이터를", ["데이터"]),
        ("C++", "C, C# or c++17", ["c++"]),
        ("a[0]", "a0, data[0] or a[0]", ["a[0]"]),
        ("src/cart.go", "see src/cart.go, the cart", ["src/cart.go", "cart"]),
        ("28596a79-6247-4bc2", "id=28596A79-6247-4BC2", ["28596A79-6247-4BC2"]),
        ("404", "4040 1404 404", ["404"]),
        ('"', 'say "', ['"']),
        ('the 5" disk', "a disk", ["disk"]),
        (".*", "any .* thing", [".*"]),
        ("NOT docker", "docker", ["docker"]),
        ("(docker), Anna's?", "Anna runs docker", ["Anna", "docker"]),
        ("the docker", "the docker", ["docker"]),
        ("to be or not", "Not to bed", ["Not", "to"]),
        ("don't", "I don’t", ["don’t"]),
        ('"to be"', "to bed, or To\n be", ["To\n be"]),
        ("“Hook timeout”", "the hook timeout", ["hook timeout"]),
    ],
)
def test_words_are_found_in_any_form_and_are_never_syntax(home, words, text, found):
    assert marked(home, words, text) == found


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("art", "a party"),
        ("tat", "l'état"),
        ("か", decomposed("が")),
        (".*", "anything"),
        ("C++", "plain C"),
        ('"hook timeout"', "timeout of the hook"),
        ('"hook time" hook', "hook timeout"),
    ],
)
def test_these_are_not_found(home, words, text):
    assert marked(home, words, text) is None


def test_a_phrase_does_not_run_from_the_prompt_into_the_response(home):
    write_session(home, "chat", ("the hook", "timeout"))
    assert not list(History().search('"hook timeout"'))


@pytest.mark.parametrize("typo", ["ubernetes", "kubrnetes", "kubernetez", "kubrenetes", "kuberrnetes", "xkubernetes"])
def test_a_word_that_occurs_nowhere_is_corrected_by_one_edit(home, typo):
    write_session(home, "chat", ("On Kubernetes", "Yes"))
    ranking = History().search(typo)
    assert [hit.matches for hit in ranking] == [[("prompt", 3, 13)]]
    assert ranking.notes == [f"`{typo}` occurs nowhere, so `kubernetes` was searched for"]


@pytest.mark.parametrize("word", ["hook", "timer", "docker", "timeout", "ошибка"])
def test_every_swap_and_every_wrong_letter_is_corrected(home, word):
    swaps = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    for typo in swaps | {word[:at] + "q" + word[at + 1 :] for at in range(len(word))}:
        assert marked(home, typo, f"the {word}.") == [word], typo


def test_a_correction_is_the_commonest_close_word_in_any_inflection(home):
    assert marked(home, "paintng", "painting") == ["painting"]
    assert marked(home, "paiting", "she painted") == ["painted"]
    write_session(home, "chat", ("locker", ""), ("docker", ""), ("docker", ""))
    assert [hit.message.id for hit in History().search("xocker")] == [2]


@pytest.mark.parametrize(("words", "found"), [("locker", ["locker"]), ("dxcxer", None), ("cot", None), ("v1235", None)])
def test_other_words_are_not_corrected(home, words, found):
    assert marked(home, words, "docker docker locker cat v1234") == found


@pytest.mark.parametrize(("words", "cause"), [(" ", "give some words"), ([], "give some"), ("ab " * 400, "1,000")])
def test_no_words_or_too_many_are_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        History().search(words)
