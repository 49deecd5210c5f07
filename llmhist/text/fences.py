"""Fenced code in Markdown text."""

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("inline")


def code_blocks(text: str) -> list[str]:
    """The content of each fence, also within a list or a quote, ending in a line break."""
    fences = (token.content for token in _MARKDOWN.parse(text) if token.type == "fence")
    return [code.removesuffix("\n") + "\n" for code in fences if code]


def open_fence(text: str) -> str | None:
    """The marker that would close a fence which the text leaves open."""
    last = _MARKDOWN.parse(f"{text}\n\nafter")[-1]
    return last.markup if last.type == "fence" else None
