import json

import pytest

from llmhist.providers import ContextTooLong, File
from tests import samples

pytestmark = pytest.mark.xdist_group("models")


@pytest.mark.parametrize(("provider", "path"), [("", "/v1"), ("anthropic:", ""), ("ollama:", "")])
def test_each_protocol_answers_in_pieces_or_whole(provider, path, ollama, ask):
    question = provider + ollama.model, ollama.url + path, "Count from one to five."
    streamed, whole = (ask(*question, temperature=0, max_tokens=3, stream=stream) for stream in (True, False))
    assert (streamed.error, whole.error) == (None, None)
    assert (len(streamed.pieces) > 1, len(whole.pieces)) == (True, 1)
    assert streamed.reply.usage["output_tokens"] == whole.reply.usage["output_tokens"]


def test_ollama_refuses_a_long_context_rather_than_drop_it(ollama, ask):
    exchange = ask(f"ollama:{ollama.model}", ollama.url, context=[("word " * 3000, "Yes.")])
    assert isinstance(exchange.error, ContextTooLong)


def test_a_model_that_ollama_lacks_names_the_command_to_fetch_it(ollama, ask):
    assert "ollama pull absent" in str(ask("ollama:absent", ollama.url).error)


@pytest.mark.parametrize(("provider", "path"), [("", "/v1"), ("ollama:", "")])
def test_ollama_holds_a_response_to_the_schema(provider, path, ollama, ask):
    schema = {
        "type": "object",
        "properties": {"zq": {"enum": ["x7"]}},
        "required": ["zq"],
        "additionalProperties": False,
    }
    exchange = ask(
        provider + ollama.model, ollama.url + path, "Tell a story.", schema=schema, temperature=0, max_tokens=40
    )
    assert json.loads(exchange.text) == {"zq": "x7"}


def test_an_image_for_a_model_that_cannot_see_is_refused_rather_than_dropped(ollama, ask):
    exchange = ask(f"ollama:{ollama.model}", ollama.url, files=[File("a.png", "image/png", samples.png())])
    assert "takes no images" in str(exchange.error)
