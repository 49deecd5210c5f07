"""Detect missing option values, and text mistaken for flags."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperOption

# `find -e --all` searches for that text, as grep does.
_TAKE_ANY_TEXT = ("-e", "--pattern")


def first_error(args: list[str], parameters: Iterable[Any]) -> str | None:
    options = {flag: each for each in parameters if isinstance(each, TyperOption) for flag in each.opts}
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            break
        if arg in options and not options[arg].is_flag:
            # `--forbid $UNSET --secrets` would lose both rules, and pass.
            if (value := next(rest, None)) in options and arg not in _TAKE_ANY_TEXT:
                return f"{arg} has no value before {value}; if that is its value, join them with ="
        # `send "-summarize this"` would choose the session `ummarize this`.
        elif arg.startswith("-") and " " in arg and arg.partition("=")[0] not in options:
            return "text that starts with a hyphen goes after --"
    return None
