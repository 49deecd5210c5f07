"""Fit a JSON Schema to the subset that a vendor can enforce. The response is checked against the whole of it here."""

from typing import Any

Document = dict[str, Any]

_NOTES = {"title", "description", "$schema"}
_DEFINITIONS = ("$defs", "definitions")
_COMMON = {"type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "$ref"}
_BOUNDS = {
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "pattern",
}
_SHAPING = {"oneOf", "allOf", "prefixItems", "patternProperties", "$dynamicRef", "$anchor"}
_OPENAI_LEVELS = 10
_ANTHROPIC_OPTIONAL, _ANTHROPIC_UNIONS = 24, 16


class _Inexpressible(Exception):
    pass


def is_strict(schema: Any, level: int = 0) -> bool:
    """Whether OpenAI's strict mode takes the schema as it is: every object closed, with all its keys required."""
    if not _is_typed(schema) or schema.keys() - {*_COMMON, *_NOTES, *_BOUNDS, *_DEFINITIONS} or level > _OPENAI_LEVELS:
        return False
    properties = schema.get("properties", {})
    if "object" in _types(schema) and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(properties)
    ):
        return False
    if "$ref" in schema and len(schema) > 1:
        return False
    parts = [*properties.values(), *schema.get("anyOf", ())]
    parts += [part for key in _DEFINITIONS for part in schema.get(key, {}).values()]
    parts += [schema.get("items")] if "array" in _types(schema) else []
    return all(is_strict(part, level + 1) for part in parts)


def for_anthropic(schema: Document) -> Document | None:
    """The schema with its objects closed, its references inlined and its bounds left out, as Anthropic needs.

    None if that would lose its meaning, as for a map or a recursive schema, or pass Anthropic's limits.
    """
    optional = unions = nodes = 0

    def narrowed(part: Any, within: tuple[str, ...]) -> Document:
        nonlocal optional, unions, nodes
        # Inlining can double a schema's size at each level.
        if not _is_typed(part) or part.keys() & _SHAPING or (nodes := nodes + 1) > 5000:
            raise _Inexpressible
        if reference := part.get("$ref"):
            targets = {f"#/{key}/{name}": each for key in _DEFINITIONS for name, each in schema.get(key, {}).items()}
            if reference in within:
                raise _Inexpressible
            return narrowed(targets.get(reference), (*within, reference))
        kept = {key: part[key] for key in ("type", "enum", "const", "title", "description") if key in part}
        unions += "anyOf" in part or len(_types(part)) > 1
        if "anyOf" in part:
            kept["anyOf"] = [narrowed(each, within) for each in part["anyOf"]]
        if "array" in _types(part):
            kept["items"] = narrowed(part.get("items"), within)
        if "object" in _types(part):
            properties, required = part.get("properties", {}), part.get("required", [])
            if not properties or part.get("additionalProperties") or not isinstance(required, list):
                raise _Inexpressible
            if set(required) - set(properties):
                raise _Inexpressible
            optional += len(properties) - len(required)
            kept["properties"] = {name: narrowed(each, within) for name, each in properties.items()}
            kept |= {"required": required, "additionalProperties": False}
        return kept

    try:
        result = narrowed(schema, ())
    except _Inexpressible:
        return None
    return result if optional <= _ANTHROPIC_OPTIONAL and unions <= _ANTHROPIC_UNIONS else None


def _is_typed(schema: Any) -> bool:
    return isinstance(schema, dict) and bool(schema.keys() & {"type", "enum", "const", "anyOf", "$ref"})


def _types(schema: Document) -> list[str]:
    return types if isinstance(types := schema.get("type", []), list) else [types]
