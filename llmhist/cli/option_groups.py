"""Let a command take a group of options as one parameter, which Typer can't do by itself."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def expanded(command: Callable[..., int]) -> Callable[..., int]:
    """The command as Typer must see it: each parameter that is a NamedTuple gives way to that tuple's fields."""
    declared = signature(command).parameters.values()
    groups = {each.name: each.annotation for each in declared if hasattr(each.annotation, "_field_defaults")}
    parameters = [
        member.replace(kind=Parameter.KEYWORD_ONLY)
        for each in declared
        for member in (_members(groups[each.name]) if each.name in groups else [each])
    ]

    @wraps(command)
    def run(**values: Any) -> int:
        for name, group in groups.items():
            values[name] = group(*map(values.pop, group._fields))
        return command(**values)

    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _members(group: Any) -> list[Parameter]:
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=group._field_defaults[name], annotation=annotation)
        for name, annotation in group.__annotations__.items()
    ]
