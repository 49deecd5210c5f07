"""The names that the editors' formats still import from here."""

from llmhist.importers.parsing.blocks import prompt_texts
from llmhist.importers.parsing.chat import Chat, feed, newer_shape, reporting
from llmhist.importers.parsing.fields import object_at as value_at

__all__ = ["Chat", "feed", "newer_shape", "prompt_texts", "reporting", "value_at"]
