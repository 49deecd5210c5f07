"""Images, PDFs and schemas in each protocol's request."""

from base64 import b64encode

import pytest

from llmhist.providers import ContextTooLong, File, FilesRefused
from llmhist.providers.schemas import for_anthropic, is_strict
from tests import samples
from tests.servers import STREAMS, anthropic_reply, document, failure, ollama_reply, openai_reply

IMAGE, PAPER = File("a.png", "image/png", samples.png()), File("b.pdf", "application/pdf", samples.PDF)
IMAGE64, PAPER64 = (b64encode(file.data).decode() for file in (IMAGE, PAPER))
TEXT = {"type": "text", "text": "Hi"}
STRING = {"type": "string"}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def test_openai_gets_data_urls_and_a_strict_schema(serve):
    (request,) = serve(openai_reply("{}"), files=[IMAGE, PAPER], schema=closed(a=STRING)).requests
    assert request.json["messages"][-1]["content"] == [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE64}"}},
        {"type": "file", "file": {"filename": "b.pdf", "file_data": f"data:application/pdf;base64,{PAPER64}"}},
        TEXT,
    ]
    wanted = {"name": "response", "schema": closed(a=STRING), "strict": True}
    assert request.json["response_format"] == {"type": "json_schema", "json_schema": wanted}


def test_gemini_gets_a_pdf_as_an_image(serve):
    (request,) = serve(openai_reply("ok"), model="gemini:m", files=[PAPER]).requests
    part = {"type": "image_url", "image_url": {"url": f"data:application/pdf;base64,{PAPER64}"}}
    assert request.json["messages"] == [{"role": "user", "content": [part, TEXT]}]


def test_anthropic_gets_blocks_and_a_schema_without_bounds(serve):
    schema = {"type": "object", "properties": {"a": STRING | {"maxLength": 3}}, "required": ["a"]}
    (request,) = serve(anthropic_reply("{}"), model="anthropic:m", files=[IMAGE, PAPER], schema=schema).requests
    assert request.json["messages"][0]["content"] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE64}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PAPER64}},
        TEXT,
    ]
    assert request.json["output_config"] == {"format": {"type": "json_schema", "schema": closed(a=STRING)}}
    assert '"maxLength": 3' in request.json["system"]


@pytest.mark.parametrize("shown", [document({"capabilities": ["vision"]}), document({}), failure(404, "No such page")])
def test_ollama_gets_bare_images_and_the_schema_itself(serve, shown):
    exchange = serve(shown, ollama_reply("{}"), model="ollama:m", context=[("a", "b", [IMAGE])], schema=STRING)
    assert [request.path for request in exchange.requests] == ["/api/show", "/api/chat"]
    assert exchange.requests[1].json["messages"][1] == {"role": "user", "content": "a", "images": [IMAGE64]}
    assert exchange.requests[1].json["format"] == STRING


@pytest.mark.parametrize("model", STREAMS)
def test_the_model_is_also_told_the_schema_after_the_system_prompt(serve, model):
    (request,) = serve(STREAMS[model]("1"), model=model, system="Be brief.", schema={"type": "integer"}).requests
    system = request.json.get("system") or request.json["messages"][0]["content"]
    assert system.startswith("Be brief.\n\n")
    assert system.endswith('{"type": "integer"}')


@pytest.mark.parametrize(("model", "has_field"), [("m", True), ("azure:m", False)])
def test_only_a_vendor_that_needs_an_object_gets_other_schemas_in_words_alone(serve, model, has_field):
    (request,) = serve(openai_reply("[]"), model=model, schema={"type": "array"}).requests
    assert ("response_format" in request.json) == has_field


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (closed(a={"type": "array", "items": closed(b={"type": ["integer", "null"], "minimum": 0})}), True),
        (closed(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": closed(b=STRING)}}, True),
        (closed(a=STRING) | {"required": []}, False),
        (closed(a={"type": "object", "properties": {}}), False),
        (closed(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": {"type": "object"}}}, False),
        (closed(a={"oneOf": [STRING]}), False),
        (closed(a={"type": "array"}), False),
        (closed(a=True), False),
    ],
)
def test_strict_mode_is_asked_for_only_where_openai_takes_the_schema(schema, strict):
    assert is_strict(schema) is strict


def test_anthropics_schema_keeps_a_property_that_is_named_like_a_bound():
    schema = closed(minimum={"$ref": "#/definitions/n"}) | {"definitions": {"n": {"type": "number", "minimum": 1}}}
    assert for_anthropic(schema) == closed(minimum={"type": "number"})


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "additionalProperties": STRING},
        closed(a={"$ref": "#"}),
        closed(a={"$ref": "#/$defs/a"}) | {"$defs": {"a": closed(b={"$ref": "#/$defs/a"})}},
        {"type": "object", "properties": {f"p{n}": STRING for n in range(25)}},
        closed(**{f"p{n}": {"type": ["string", "null"]} for n in range(17)}),
        {},
    ],
)
def test_a_schema_that_anthropic_cannot_enforce_goes_in_words_alone(serve, schema):
    (request,) = serve(anthropic_reply("{}"), model="anthropic:m", schema=schema).requests
    assert ("output_config" in request.json, "JSON Schema" in request.json["system"]) == (False, True)


def test_a_413_names_the_size_of_the_attachments(serve):
    error = serve(failure(413, "request_too_large"), files=[IMAGE._replace(data=bytes(1_250_000))]).error
    assert isinstance(error, ContextTooLong)
    assert "attachments are 1.3 MB" in str(error)


def test_a_server_that_refuses_images_is_not_asked_again(serve):
    exchange = serve(failure(500, "image input is not supported"), files=[IMAGE])
    assert (type(exchange.error), len(exchange.requests)) == (FilesRefused, 1)
