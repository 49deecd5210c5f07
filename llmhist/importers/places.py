"""Where chats lie: in a folder, in an archive, and on this machine."""

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from llmhist.config import env
from llmhist.errors import OnError, ReadError

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".zip", ".zst", ".db", ".sqlite", ".sqlite3")
_ROTATION = r"(\.[\d_-]+)?"
# A log that has been rotated or compressed.
_AGED = re.compile(rf"(?i)\.(json|jsonl|ndjson){_ROTATION}(\.gz|\.xz|\.bz2)?$")
_SIDE_FILES = (
    *("*.tmp-*", "*.unreadable-*", "*.damaged.*", "._*"),
    *("shared_conversations.json", "export_manifest.json", "sessions-index.json", "agent-*.meta.json"),
)
# Elsewhere a file of such a name may well hold chats, so it is a side file only among its tool's other files.
_GEMINI_SIDE_FILES = ("logs.json", "checkpoint-*.json")
_EXPORT_SIDE_FILES = (
    *("user.json", "users.json", "user_settings.json", "projects.json", "memories.json"),
    *("message_feedback.json", "model_comparisons.json"),
)


def chat_files(paths: Iterable[str]) -> list[str]:
    """Those of a folder's or an archive's paths that may hold chats."""
    paths = list(paths)
    names = {part for path in paths for part in PurePath(path).parts}
    side: tuple[str, ...] = _SIDE_FILES
    if names & {"chats", ".gemini", ".project_root"}:
        side += _GEMINI_SIDE_FILES
    if any(fnmatchcase(name, "conversations*.json") for name in names):
        side += _EXPORT_SIDE_FILES
    return [path for path in paths if _may_hold_chats(os.path.basename(path), side, names)]


def files_in(folder: str, on_error: OnError, on_other: Callable[[str], None] = lambda path: None) -> Iterator[str]:
    """Yield the files under a folder that may hold chats, sorted. Links are followed, to each folder once."""
    seen: set[str] = set()
    pending = [folder]
    while pending:
        path = pending.pop()
        if not os.path.isdir(path) and path != folder:
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                pending += sorted(_worth_visiting(path, on_other), reverse=True)
            except OSError as error:
                on_error(ReadError(path, error.strerror or str(error)))


def local_histories() -> list[str]:
    """The folders and files in which Claude Code, Codex, Gemini CLI and llm keep their chats, where they exist."""
    home = Path(os.path.expanduser("~"))
    codex = _folder("CODEX_HOME", home / ".codex")
    paths = [
        _folder("CLAUDE_CONFIG_DIR", home / ".claude") / "projects",
        codex / "sessions",
        codex / "archived_sessions",
        *_gemini_chats(_folder("GEMINI_CLI_HOME", home) / ".gemini" / "tmp"),
        _folder("LLM_USER_PATH", _app_folder(home) / "io.datasette.llm") / "logs.db",
    ]
    return [str(path) for path in paths if os.path.exists(path)]


def _may_hold_chats(name: str, side: tuple[str, ...], neighbours: set[str]) -> bool:
    if fnmatchcase(name, "rollout-*.zst") and name.removesuffix(".zst") in neighbours:
        return False  # Codex is still compressing it.
    is_named_so = name.lower().endswith(_SUFFIXES) or _AGED.search(name) is not None
    return is_named_so and not any(fnmatchcase(name, pattern) for pattern in side)


def _worth_visiting(folder: str, on_other: Callable[[str], None]) -> Iterator[str]:
    paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    wanted = {*chat_files(paths), *filter(_is_json_log, paths)}
    for path in paths:
        # Opening a FIFO would wait for ever. A broken link is kept, so that reading it names the fault.
        if os.path.isdir(path) or (path in wanted and (os.path.isfile(path) or not os.path.exists(path))):
            yield path
        elif not path.endswith(".lock"):
            on_other(path)


def _is_json_log(path: str) -> bool:
    """Most files that end in .log are plain text."""
    if not re.search(rf"\.log{_ROTATION}$", path) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return b"{" in file.read(len(BOM_UTF8) + 1)
    except OSError:
        return True  # Reading it names the fault.


def _gemini_chats(root: Path) -> list[Path]:
    try:
        return [root / project / "chats" for project in sorted(os.listdir(root))]
    except OSError:
        return [root]  # If it exists, reading it names the fault.


def _folder(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(env(variable) or default))


def _app_folder(home: Path) -> Path:
    if sys.platform == "darwin":
        return home / "Library" / "Application Support"
    return _folder("APPDATA", home) if sys.platform == "win32" else _folder("XDG_CONFIG_HOME", home / ".config")
