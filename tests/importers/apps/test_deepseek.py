from tests.importers.builders import array, deepseek, fragment, zipped


def test_thoughts_are_left_out_and_a_search_is_a_call(load):
    answer = [fragment("THINK", "hmm"), {"type": "SEARCH", "results": [{"title": "Herons"}]}, fragment("RESPONSE", "a")]
    export = array(deepseek(id="empty"), deepseek([fragment("REQUEST", "q")], answer))
    result = load(zipped({"conversations.json": export, "user.json": b'{"email": "a@example.com"}'}))
    assert (result.pairs, result.conversations[0].source) == ([("q", "a")], "deepseek")
    assert [(call.kind, call.output) for call in result.entries[0].calls] == [("web", "title: Herons")]


def test_a_newer_shape_is_named(load):
    renamed = deepseek([])
    renamed["mapping"]["1"]["message"] = {"pieces": ["q"]}
    causes = load(array(renamed, deepseek([fragment("QUESTION", "q")]))).causes
    assert ["a DeepSeek export in a shape" in cause for cause in causes] == [True, True]
