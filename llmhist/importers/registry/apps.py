"""The rows for the exports of chat apps."""

from llmhist.importers.registry.row import Format

ROWS: tuple[Format, ...] = (
    Format(
        "gemini-takeout",
        "Gemini (Takeout)",
        json="apps.gemini_takeout",
        text="apps.gemini_takeout_html",
        # The names of Takeout's folders and files are translated, except for these two words.
        files=("*Gemini*/MyActivity.html", "*Gemini*/My Activity.html", "Takeout*/*/*Gemini*/*.html"),
        address="https://gemini.google.com/app/{id}",
    ),
    Format("deepseek", "DeepSeek", json="apps.deepseek", address="https://chat.deepseek.com/a/chat/s/{id}"),
    Format("grok", "Grok", json="apps.grok", side_files=("prod-mc-*.json",), address="https://grok.com/c/{id}"),
    Format("librechat", "LibreChat", json="apps.librechat", address="/c/{id}"),
)
