import pytest

from llmhist.providers import ContextTooLong


@pytest.mark.parametrize(("provider", "path"), [("", "/v1"), ("anthropic:", ""), ("ollama:", "")])
def test_each_protocol_holds_a_conversation_with_ollama(provider, path, ollama, ask):
    where, options = (provider + ollama.model, ollama.url + path), {"temperature": 0, "max_tokens": 24}
    first = ask(*where, "My name is Alice.", **options)
    second = ask(*where, "What is my name?", context=[("My name is Alice.", first.text)], stream=False, **options)
    assert (first.error, second.error) == (None, None)
    assert len(first.pieces) > 1
    assert "Alice" in second.text
    assert second.reply.usage["input_tokens"] > first.reply.usage["input_tokens"]


def test_ollama_refuses_a_long_context_rather_than_drop_it(ollama, ask):
    exchange = ask(f"ollama:{ollama.model}", ollama.url, context=[("word " * 3000, "Yes.")])
    assert isinstance(exchange.error, ContextTooLong)


def test_a_model_that_ollama_lacks_names_the_command_to_fetch_it(ollama, ask):
    assert "ollama pull absent" in str(ask("ollama:absent", ollama.url).error)
