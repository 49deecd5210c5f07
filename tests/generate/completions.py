"""Completion scripts: each shell's template, with the commands filled in.

Typer's own scripts start the program at every Tab. These start it only for the names of sessions and providers.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from llmhist.cli.outline import Outline, Parameter
from llmhist.importers.registry import NAMES as FORMATS

# The templates complete each of these kinds of value.
_KINDS = {"SESSION": "sessions", "REF": "refs", "PROVIDER:NAME": "providers", "PATH": "files", "FILE": "files"}


def scripts(program: Outline) -> dict[str, str]:
    return {
        "llmhist.bash": _filled("template.bash", program, _bash),
        "_llmhist": _filled("template.zsh", program, _zsh),
        "llmhist.fish": _filled("template.fish", program, _fish),
    }


def _filled(template: str, program: Outline, lines_for: Callable[[Outline], Iterator[str]]) -> str:
    before, indent, after = re.split(r"( *)# COMMANDS\n", Path(__file__).with_name(template).read_text("utf-8"))
    lines = [f"{indent}{line}\n" for command in (program, *program.commands) for line in lines_for(command)]
    return before + "".join(lines) + after


def _kind(parameter: Parameter) -> str | None:
    return _KINDS.get(parameter.metavar.strip("[]."))


def _choices(parameter: Parameter) -> str:
    return " ".join(FORMATS if parameter.metavar == "FORMAT" else parameter.choices)


def _first_sentence(text: str) -> str:
    return re.split(r"\. (?=[A-Z])", text)[0].removesuffix(".")


def _bash(command: Outline) -> Iterator[str]:
    yield f"{shlex.quote(command.name)})"
    yield f"    flags=({' '.join(flag for option in command.options for flag in option.flags)})"
    values = [f"[{flag}]={_bash_value(each)}" for each in command.options if each.metavar for flag in each.flags]
    yield f"    values=({' '.join(values)})"
    if command.commands:
        yield f"    arguments=('words {' '.join(each.name for each in command.commands)}')"
    else:
        yield f"    arguments=({' '.join(_bash_value(each) for each in command.arguments if not each.repeats)})"
    yield from (f"    rest={_bash_value(each)}" for each in command.arguments if each.repeats)
    yield "    ;;"


def _bash_value(parameter: Parameter) -> str:
    return shlex.quote(_kind(parameter) or f"words {_choices(parameter)}".strip())


def _zsh(command: Outline) -> Iterator[str]:
    specs = [spec for option in command.options for spec in _zsh_option(option)]
    specs += [("*" if each.repeats else "") + _zsh_value(each) for each in command.arguments]
    yield f"{shlex.quote(command.name)})"
    for name, items in (
        ("specs", specs),
        ("subcommands", [f"{each.name}:{_first_sentence(each.summary)}" for each in command.commands]),
    ):
        if items:
            yield from (f"    {name}=(", *(f"        {shlex.quote(item)}" for item in items), "    )")
    yield "    ;;"


def _zsh_option(option: Parameter) -> Iterator[str]:
    repetition = "*" if option.repeats else f"({' '.join(option.flags)})"
    description = re.sub(r"[][\\:]", r"\\\g<0>", _first_sentence(option.help))
    for flag in option.flags:
        if option.metavar:
            yield f"{repetition}{flag}{'=' if flag.startswith('--') else '+'}[{description}]{_zsh_value(option)}"
        else:
            yield f"{repetition}{flag}[{description}]"


def _zsh_value(parameter: Parameter) -> str:
    name = parameter.metavar.strip("[].").lower().partition(":")[0]
    if kind := _kind(parameter):
        return f":{name}:{'_files' if kind == 'files' else f'_llmhist_{kind}'}"
    if choices := _choices(parameter):
        return f":{name}:({choices})"
    # Showing an argument's name while a flag is being typed would stop zsh from inserting the flag.
    return f":{name}: " if parameter.flags else f': :_guard "^-*" {name}'


def _fish(command: Outline) -> Iterator[str]:
    complete = f"complete -c llmhist -n {_fish_quoted(f'__llmhist_in {command.name}'.strip())}"
    for each in command.commands:
        yield f"{complete} -a {each.name} -d {_fish_quoted(_first_sentence(each.summary))}"
    for option in command.options:
        flags = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags)
        value = f" -r {_fish_value(option) or '-f'}" if option.metavar else ""
        yield f"{complete} {flags}{value} -d {_fish_quoted(_first_sentence(option.help))}"
    yield from (f"{complete} {value}" for value in map(_fish_value, command.arguments) if value)


def _fish_value(parameter: Parameter) -> str | None:
    kind, choices = _kind(parameter), _choices(parameter)
    if kind == "files":
        return "-F"
    return f"-f -a '(__llmhist_{kind})'" if kind else f"-f -a '{choices}'" if choices else None


def _fish_quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
