"""The rows for coding agents that run in a terminal."""

from llmhist.importers.registry.row import Format

ROWS: tuple[Format, ...] = ()
