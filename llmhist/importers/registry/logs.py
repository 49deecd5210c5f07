"""The rows for the logs that agents and libraries write in CI."""

from llmhist.importers.registry.row import Format

ROWS: tuple[Format, ...] = ()
