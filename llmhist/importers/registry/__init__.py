"""A row for each format: its module, where its files lie, and how to go back into a conversation.

Rows are data, so that a refresh can look for new files without loading any parser.
"""

from llmhist.importers.registry import agents, apps, editors, logs, original
from llmhist.importers.registry.row import Format

# In the order of recognition: a format comes before those whose keys it also has.
FORMATS: dict[str, Format] = {
    row.name: row for row in (*original.FIRST, *logs.ROWS, *editors.ROWS, *agents.ROWS, *apps.ROWS, *original.LAST)
}
NAMES = tuple(sorted(FORMATS))
