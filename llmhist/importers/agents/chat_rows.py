"""The names that the editors' formats still import from here."""

from llmhist.importers.files.chat_rows import changed_chats, first_row, require_columns

__all__ = ["changed_chats", "first_row", "require_columns"]
