"""The rows for the formats that llmhist 1.0 read. Their order is fixed, since it decides stored sessions' names."""

import os
from contextlib import suppress
from pathlib import Path

from llmhist.importers.registry.folders import app_settings, home, in_each, moved
from llmhist.importers.registry.row import Format

_EXPORT = ("conversations*.json",)
CODEX_INDEX = "session_index.jsonl"


def codex_home(rollout: str) -> Path | None:
    """The folder that holds a rollout's `sessions` folder."""
    above = Path(rollout).parents[:4]
    return next((folder.parent for folder in above if folder.name in ("sessions", "archived_sessions")), None)


def _codex_index(rollout: str) -> list[str]:
    """The index of names, if it has lately named this thread. Otherwise each new name would have every rollout read."""
    id = os.path.basename(rollout).partition(".")[0].partition("_")[0][-36:]
    if (folder := codex_home(rollout)) and os.path.isfile(index := folder / CODEX_INDEX):
        with suppress(OSError), open(index, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
            return [str(index)] if os.fsencode(id) in file.read() else []
    return []


FIRST = (
    Format(
        "llm",
        "llm",
        json="agents.llm",
        sqlite="agents.llm_database",
        folders=lambda: [moved("LLM_USER_PATH", app_settings() / "io.datasette.llm") / "logs.db"],
        resume=("llm", "chat", "--cid", "{id}"),
    ),
    Format("jsonl", "JSON lines", json="logs.jsonl"),
)
# These know their records by few keys, so every newer format is tried before them.
LAST = (
    Format(
        "chatgpt",
        "ChatGPT",
        json="apps.chatgpt",
        side_files=("user.json", "user_settings.json", "message_feedback.json", "model_comparisons.json"),
        side_files_beside=_EXPORT,
        address="https://chatgpt.com/c/{id}",
    ),
    Format(
        "claude-ai",
        "Claude.ai",
        json="apps.claude_ai",
        side_files=("users.json", "projects.json", "memories.json", "login_history.json"),
        side_files_beside=_EXPORT,
        address="https://claude.ai/chat/{id}",
    ),
    Format("open-webui", "Open WebUI", json="apps.open_webui", address="/c/{id}"),
    Format(
        "gemini-cli",
        "Gemini CLI",
        json="agents.gemini_cli",
        folders=lambda: in_each(moved("GEMINI_CLI_HOME", home()) / ".gemini" / "tmp", "chats"),
        side_files=("logs.json", "checkpoint-*.json", "tool-outputs/*", "tool-outputs/*/*"),
        side_files_beside=("chats", ".gemini", ".project_root"),
        resume=("gemini", "--resume", "{id}"),
    ),
    Format(
        "codex",
        "Codex",
        json="agents.codex",
        folders=lambda: [moved("CODEX_HOME", home() / ".codex") / name for name in ("sessions", "archived_sessions")],
        side_files=(CODEX_INDEX,),
        companions=_codex_index,
        resume=("codex", "resume", "{id}"),
    ),
    Format(
        "claude-code",
        "Claude Code",
        json="agents.claude_code",
        folders=lambda: [moved("CLAUDE_CONFIG_DIR", home() / ".claude") / "projects"],
        side_files=("sessions-index.json", "agent-*.meta.json", "tool-results/*", "workflows/*/journal.jsonl"),
        resume=("claude", "--resume", "{id}"),
    ),
    Format("sharegpt", "ShareGPT", json="logs.sharegpt"),
    Format("openai", "OpenAI messages", json="logs.openai"),
)
