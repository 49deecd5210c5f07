import pytest

from tests.program import run, stored

pytestmark = pytest.mark.xdist_group("models")


def hold_a_conversation(home, *model):
    # So small a model is near a tie on many questions, and rounding, which differs by processor, then decides.
    prompts = ["My cat is called Whiskers.", "What is my cat called?"]
    sent = [run("send", *model, "--temperature", 0, "--max-tokens", 24, prompt) for prompt in prompts]
    assert [result.status for result in sent] == [0, 0]
    assert "Whiskers" in sent[1].out
    first, second = stored(home)
    assert second["usage"]["input_tokens"] > first["usage"]["input_tokens"]
    assert "default:2" in run("find", "--response", "--refs", "Whiskers").lines
    assert [run("next", "--prompt").out for _ in prompts] == [prompt + "\n" for prompt in prompts]
    assert [each["prompt"] for each in run("list", "--json").json] == prompts
    assert run("show", 2, "--response").out == sent[1].out


@pytest.mark.parametrize(("provider", "path"), [("", "/v1"), ("anthropic:", ""), ("ollama:", "")])
def test_ollama_recalls_the_first_turn_over_each_protocol(provider, path, ollama, home):
    hold_a_conversation(home, "-m", provider + ollama.model, "--base-url", ollama.url + path)


def test_the_embedded_model_recalls_the_first_turn(embedded_model, home):
    hold_a_conversation(home, "-m", embedded_model)
