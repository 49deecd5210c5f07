"""Load a JSON Schema, and say why a text is not JSON or doesn't fit it.

References are resolved only inside the document, so using a schema never reads a file or opens a connection.
A fault never quotes the text, which may hold a secret and may end up in a CI log.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llmhist.errors import InputError

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

MAX_BYTES = 1 << 20
SchemaSource = str | os.PathLike[str] | Mapping[str, Any]


class Schema:
    """A valid JSON Schema. `Schema.load({})` accepts any JSON."""

    def __init__(self, document: dict[str, Any], validator: "Validator") -> None:
        self.document = document
        self._validator = validator

    @classmethod
    def load(cls, source: "SchemaSource | Schema") -> "Schema":
        """Read the schema in a file or a dict; raise InputError, with the cause, if it isn't one."""
        if isinstance(source, Schema):
            return source
        name = "the schema" if isinstance(source, Mapping) else f"the schema {os.fspath(source)}"
        try:
            document = _parse(json.dumps(dict(source)) if isinstance(source, Mapping) else _read(Path(source)))
            return cls(document, _validator_for(document))
        except OSError as error:
            raise InputError(f"{name} can't be read: {error.strerror}") from None
        except json.JSONDecodeError as error:
            raise InputError(f"{name} is not JSON: {_describe(error)}") from None
        except RecursionError:
            raise InputError(f"{name} can't be used: it is nested too deeply") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} can't be used: {error}") from None

    def fault(self, text: str) -> str | None:
        """Why `text` is not JSON or doesn't fit, as a phrase that follows "the response is"; None if it fits."""
        from jsonschema.exceptions import best_match

        try:
            value = _parse(text)
        except json.JSONDecodeError as error:
            fenced = text.lstrip().startswith("```")
            return f"not JSON: {'it is in a Markdown code block' if fenced else _describe(error)}"
        except ValueError as error:
            return f"not JSON: {error}"
        except RecursionError:
            return "nested too deeply to be checked"
        try:
            misfit = best_match(self._validator.iter_errors(value))
        except (RecursionError, OverflowError):
            return "nested too deeply or too large to be checked, or the schema refers to itself without end"
        return None if misfit is None else f"not as the schema says: {_explain(misfit)}"

    def __reduce__(self) -> tuple[Any, tuple[dict[str, Any]]]:
        return Schema.load, (self.document,)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    return data


def _parse(text: str | bytes) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError("JSON has no NaN or Infinity")

    return json.loads(text, parse_constant=refuse)


def _describe(error: json.JSONDecodeError) -> str:
    cause = error.msg.removesuffix(" at")
    return f"{cause[0].lower()}{cause[1:]} at line {error.lineno}, column {error.colno}"


def _validator_for(document: Any) -> "Validator":
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    if not isinstance(document, dict):
        raise ValueError("a JSON Schema is an object")
    if not isinstance(dialect := document.get("$schema", ""), str):
        raise ValueError("its `$schema` is not a string")
    kind = validator_for(document, default=Draft202012Validator)
    try:
        kind.check_schema(document)
    except SchemaError as error:
        raise ValueError(f"it is not a valid JSON Schema: at {error.json_path}, {error.message[:200]}") from None
    # The standard ignores unknown keywords, so a sample of the data would pass as a schema that allows anything.
    if document.keys() - {"$schema"} and not document.keys() & kind.VALIDATORS.keys():
        raise ValueError("it has no JSON Schema keyword, such as `type` or `properties`, so anything would fit")
    resource = specification_with(dialect, default=DRAFT202012).create_resource(document)
    _check_references(resource, Registry().resolver_with_root(resource))
    return kind(document, registry=Registry())


def _check_references(resource: Any, resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    for key in ("$ref", "$dynamicRef") if isinstance(resource.contents, dict) else ():
        if (reference := resource.contents.get(key)) is None:
            continue
        try:
            target = resolver.lookup(str(reference)).contents
        except Unresolvable:
            target = None
        if not isinstance(target, dict | bool):
            raise ValueError(f"it refers to {reference}, which is not a schema inside it; nothing is fetched")
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))


def _explain(error: "ValidationError") -> str:
    """The place and the rule, in the schema's words only. A key that the schema doesn't name is shown as `*`."""
    named = set(error.absolute_schema_path)
    steps = (f"[{step}]" if type(step) is int else f".{step if step in named else '*'}" for step in error.absolute_path)
    place, rule = "$" + "".join(steps), error.validator_value
    if error.validator == "required" and isinstance(rule, list) and isinstance(error.instance, dict):
        return f"{place} lacks {', '.join(json.dumps(key) for key in rule if key not in error.instance)}"
    if error.validator in ("additionalProperties", "unevaluatedProperties"):
        return f"{place} has a key that is not allowed"
    if error.validator is None:
        return f"{place} holds a value that is not allowed"
    shown = json.dumps(rule, ensure_ascii=False)
    return f'{place} fails "{error.validator}": {shown if len(shown) <= 80 else shown[:79] + "…"}'
