"""The rules of one run, from its flags and the rules files that it names."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from llmhist.checks.build import PATTERN_RULES, RULES, SWITCHES, Settings, build, describe
from llmhist.checks.rules import Check
from llmhist.checks.rules_file import read_rules
from llmhist.errors import InputError
from llmhist.reading.locate import StrPath


def checks_for(
    flags: Mapping[str, Any], settings: Settings, allow: Sequence[str], paths: StrPath | Iterable[StrPath]
) -> list[Check]:
    """The rules of a run: those of the files, then those of the flags, which alone have `settings`.

    `flags` has a value for each of RULES: a list of patterns, a switch, or else None if it wasn't given.
    """
    files = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    settings = settings.allowing(allow)
    checks = [build(describe(key, value), value, settings) for key, value in _given(flags)]
    if not checks and not files:
        raise InputError("give a rule, such as --forbid, --require, --require-each, --secrets, --complete or --rules")
    reads_patterns = settings.mode != "auto" or settings.ignore_case
    if not checks and (not settings.places.by_default or settings.places.calls or (reads_patterns and not allow)):
        raise InputError(
            "the flags for places, calls and patterns don't apply to a rules file; "
            "give its rules `in`, `kind`, `tool`, `file`, `failed`, `mode` or `ignore_case`"
        )
    return [*read_rules(files, settings.allowed), *checks]


def _given(flags: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for key in RULES:
        value = flags[key]
        if key in PATTERN_RULES:
            yield from ((key, text) for text in dict.fromkeys(value))
        elif value if key in SWITCHES else value is not None:
            yield key, os.fspath(value) if isinstance(value, os.PathLike) else value
