"""Replies recorded from llama.cpp and Ollama, replayed whole and a byte at a time."""

import json
import re

import pytest

from llmhist.providers import ContextTooLong
from tests.servers import Response
from tests.shared import DATA, needs_data

RECORDINGS = [path for path in sorted(DATA.glob("wire/*.http")) if path.read_bytes().startswith(b"> POST")]


@needs_data
@pytest.mark.parametrize("bytewise", [False, True], ids=["whole", "bytewise"])
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_recording_gives_its_text_or_its_error(path, bytewise, serve):
    _, head, body = path.read_bytes().split(b"\n\n", 2)
    status = int(head.split()[1])
    content_type = re.search(rb"content-type: (.*)", head)[1].decode()
    steps = [bytes([byte]) for byte in body] if bytewise else [body]
    model = "ollama:m" if "-native-" in path.name else "anthropic:m" if "-messages-" in path.name else "m"

    exchange = serve(Response(steps, status, {"Content-Type": content_type}), model=model)

    if status != 200:
        said = re.search(rb'"(?:message|error)":("(?:[^"\\]|\\.)*")', body)
        assert (json.loads(said[1]) if said else body.decode().strip()) in str(exchange.error)
        assert isinstance(exchange.error, ContextTooLong) == (b"exceeds" in body)
        return
    text = "".join(map(json.loads, re.findall(rb'"(?:content|text)":("(?:[^"\\]|\\.)*")', body)))
    assert exchange.text == text
    assert (exchange.error is None) == (bool(text.strip()) and "died" not in path.name)
    assert exchange.reply.truncated == bool(re.search(rb'_reason":"(length|max_tokens)"', body))
    if counts := re.findall(rb'"(?:completion_tokens|output_tokens|eval_count)":(\d+)', body):
        assert exchange.reply.usage["output_tokens"] == int(counts[-1])
