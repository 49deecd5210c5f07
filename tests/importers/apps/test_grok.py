from tests.importers.builders import EPOCH, grok, grok_response, lines, zipped


def at(second):
    return {"create_time": {"$date": {"$numberLong": str((EPOCH + second) * 1000)}}}


def test_an_export_gives_its_branches_times_and_models(load):
    chat = grok(
        grok_response("b", "u", "ASSISTANT", 'two<grok:render type="c">1</grok:render>', model="grok-4", **at(2)),
        grok_response("u", None, "human", "q", metadata={"requestModelDetails": {"modelId": "grok-3"}}, **at(0)),
        grok_response("a", "u", "assistant", "one", **at(1)),
        leaf_response_id="a",
    )
    result = load(zipped({"ttl/prod-grok-backend.json": lines({"conversations": [chat], "projects": []})}))
    assert result.pairs == [("q", "one"), ("q", "two")]
    assert [(each.model, each.branch, each.timestamp.timestamp() - EPOCH) for each in result.entries] == [
        ("grok-3", False, 1),
        ("grok-4", True, 2),
    ]


def test_responses_with_no_parents_follow_each_other(load):
    chat = grok(grok_response("u", None, "human", "q"), grok_response("a", None, "assistant", "a"))
    assert load(lines({"conversations": [chat]})).pairs == [("q", "a")]


def test_a_conversation_in_a_newer_shape_is_named_and_costs_only_itself(load):
    result = load(lines({"conversations": [grok({"parts": []}), grok(grok_response("u", None, "human", "q"))]}))
    assert (len(result.entries), ["a Grok export in a shape" in cause for cause in result.causes]) == (1, [True])
