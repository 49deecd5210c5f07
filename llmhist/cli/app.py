"""The command line. Each command is a module that has `command`, `EXAMPLES` and `STATUSES`."""

import sys
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from llmhist import __version__
from llmhist.cli import argument_errors, output, status

PANELS = {
    "Talk": ("send", "append"),
    "Read and search": ("find", "browse", "show", "list", "next", "sessions", "stats"),
    "Move chats in and out": ("import", "export"),
    "Check and clean": ("check", "redact", "delete", "trim", "doctor"),
}
COMMANDS = {name: panel for panel, names in PANELS.items() for name in names}
EXAMPLES = {
    'llmhist send "Why is the sky blue?"': "Ask a model, and store the message.",
    "llmhist import": "Import the chats of Claude Code, Codex, Gemini CLI and llm.",
    "llmhist find -i 'rayleigh scattering'": "Search every session.",
    "llmhist show default:1": "Read a whole message.",
}
STATUSES = {
    0: "done, found or passed",
    1: "nothing found, no such message, or a failed check",
    2: "an error",
    130: "Ctrl-C",
    143: "SIGTERM",
}


def main() -> None:
    output.prepare_streams()
    if sys.argv[1:2] == ["__names"]:
        from llmhist.cli.names import print_names

        sys.exit(print_names(sys.argv[2:]))
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    # Typer inspects every command that it is given, on every run.
    build(named or COMMANDS)(prog_name="llmhist")


def build(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_Group,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        app.command(name, cls=_Command)(status.guarded(command_module(name).command))
    return app


def command_module(name: str) -> ModuleType:
    return import_module(f"llmhist.cli.commands.{'import_' if name == 'import' else name}")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"llmhist {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Send prompts to language models, then list, walk, search and check what was said."""


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if slip := argument_errors.first_slip(args, self.params):
            ctx.fail(slip)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from llmhist.cli import help, outline

        formatter.write(help.render(outline.of_command(self)))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        from llmhist.cli import outline

        return [outline.of_command(self).usage]


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        from llmhist.cli import help, outline

        formatter.write(help.render(outline.of_program()))
