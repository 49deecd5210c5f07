"""The rows for editors and their extensions."""

from llmhist.importers.registry.row import Format

ROWS: tuple[Format, ...] = ()
