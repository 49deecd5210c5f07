"""The rows for the exports of chat apps."""

from llmhist.importers.registry.row import Format

ROWS: tuple[Format, ...] = ()
