import json
import pickle

import pytest

from llmhist.errors import InputError
from llmhist.text.schema import Schema

PET = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "legs": {"type": "array", "items": {"$ref": "#/$defs/leg"}}},
    "required": ["name"],
    "additionalProperties": False,
    "$defs": {"leg": {"type": "object", "additionalProperties": {"enum": ["left", "right"]}}},
}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (' {"name": "Rex", "legs": [{"a": "left"}]}\n', None),
        ("{}", 'not as the schema says: $ lacks "name"'),
        ('{"name": ["hunter22"]}', 'not as the schema says: $.name fails "type": "string"'),
        ('{"name": "Rex", "hunter22": 1}', "not as the schema says: $ has a key that is not allowed"),
        (
            '{"name": "Rex", "legs": [{"hunter22": "hunter22"}]}',
            'not as the schema says: $.legs[0].* fails "enum": ["left", "right"]',
        ),
        ("hunter22", "not JSON: expecting value at line 1, column 1"),
        ('{"name": NaN}', "not JSON: JSON has no NaN or Infinity"),
        ("```json\n{}\n```", "not JSON: it is in a Markdown code block"),
        pytest.param("[" * 100_000, "nested too deeply to be checked", id="deep"),
    ],
)
def test_a_fault_names_the_place_and_rule_but_never_the_text(text, fault):
    assert pickle.loads(pickle.dumps(Schema.load(PET))).fault(text) == fault


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "s.json").write_text(json.dumps(PET), encoding)
    assert Schema.load(tmp_path / "s.json").document == PET


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "can't be read: No such file"),
        ("{", "is not JSON: expecting property name .* line 1, column 2"),
        ("[]", "a JSON Schema is an object"),
        ('{"type": "text"}', r"not a valid JSON Schema: at \$.type"),
        ('{"pattern": "("}', "not a valid JSON Schema"),
        ('{"name": "Rex"}', "no JSON Schema keyword"),
        ('{"$ref": "#/$defs/gone"}', "not a schema inside it"),
        pytest.param(" " * (1 << 20) + "{}", "larger than 1 MiB", id="large"),
    ],
)
def test_what_is_no_schema_is_refused_with_the_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "s.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        Schema.load(tmp_path / "s.json")


def test_a_reference_to_another_file_is_not_followed(tmp_path):
    (other := tmp_path / "other.json").write_text('{"type": "string"}')
    with pytest.raises(InputError, match="nothing is fetched"):
        Schema.load({"items": {"$ref": other.as_uri()}})


def test_the_empty_schema_accepts_any_json_and_an_endless_one_accepts_none():
    assert Schema.load({}).fault("3") is None
    assert "without end" in Schema.load({"$ref": "#"}).fault("3")
