"""Where sessions are: names, globs and paths to files."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from llmhist.config import Config
from llmhist.errors import InputError, NotFoundError, OnError, ReadError

SUFFIX = ".jsonl"
STDIN = "-"
DEFAULT = "default"
StrPath = str | os.PathLike[str]
_MAX_NAME_BYTES = 200


class Source(NamedTuple):
    name: str
    """The part of a ref before the id."""
    path: str


def resolve(config: Config, value: StrPath) -> Source:
    """The session that a `-s` value or the first part of a ref means. It need not exist."""
    text = os.fspath(value)
    if not isinstance(value, str) or _is_path(text):
        return at_path(config, text)
    source = Source(text, os.path.join(config.sessions, checked_name(text, "session") + SUFFIX))
    if "." in text and os.path.isfile(text) and not os.path.exists(source.path):
        return at_path(config, text)
    return source


def at_path(config: Config, path: str) -> Source:
    """A file, under a name that `resolve` leads back to it."""
    if "\0" in path:
        raise InputError("a path can't hold a NUL character")
    name = path
    if not _is_path(path) and ("." not in path or os.path.exists(os.path.join(config.sessions, path + SUFFIX))):
        name = os.path.join(os.curdir, path)
    return Source(_as_text(name), path)


def checked_name(name: str, kind: str) -> str:
    """A session's or a cursor's name is one file name."""
    if not name.strip(". ") or any(char < " " or "\x7f" <= char <= "\x9f" or char in (os.sep, "/") for char in name):
        raise InputError(f"{name!r} can't name a {kind}; use letters, digits and punctuation other than /")
    # It is more likely a flag after an unset variable, and its refs would be taken for flags.
    if name.startswith("-"):
        raise InputError(f"a {kind}'s name can't start with a hyphen, as {name!r} does")
    if _as_text(name) != name or len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(f"a {kind}'s name is UTF-8 text of at most {_MAX_NAME_BYTES} bytes")
    return name


def in_history(config: Config, endings: tuple[str, ...] = (SUFFIX,)) -> list[Source]:
    """The sessions, by name, that have a file with one of these endings."""
    folder = os.path.join(config.sessions, "")
    try:
        files = os.listdir(folder)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ReadError(folder, str(error.strerror)) from None
    names = {file.removesuffix(ending) for ending in endings for file in files if file.endswith(ending)}
    return [Source(_as_text(name), folder + name + SUFFIX) for name in sorted(names)]


def matching(config: Config, value: str, known: list[Source]) -> list[Source]:
    """The sessions that a `-s` value covers: the one of that name or path, else those that it matches as a glob."""
    if _is_path(value) and os.path.exists(value):
        return [at_path(config, value)]
    found = [source for source in known if source.name == value]
    found = found or [source for source in known if fnmatchcase(source.name, value)]
    if found or value == DEFAULT:
        return found
    source = resolve(config, value)
    if not os.path.exists(source.path):
        raise not_found(source)
    return [source]


def at_paths(
    config: Config, paths: Iterable[StrPath], on_error: OnError, on_other: Callable[[str], None] = lambda path: None
) -> Iterator[Source]:
    """Files, the files under folders, and stdin. A folder's files of other kinds go to `on_other`."""
    for path in (os.fspath(path) for path in paths):
        if path == STDIN:
            yield Source(STDIN, STDIN)
        elif os.path.isdir(path):
            yield from (at_path(config, file) for file in _in_folder(path, on_error, on_other))
        elif os.path.lexists(path):
            yield at_path(config, path)
        elif os.path.exists(os.path.join(config.sessions, path + SUFFIX)):
            raise NotFoundError(f"{path}: no such file; for the session of that name, use -s")
        else:
            raise not_found(Source(path, path))


def state_folder(config: Config, source: Source) -> str:
    """Where a session's cursors and unsent prompts are: under its name, so that a history can be moved."""
    folder, file = os.path.split(os.path.abspath(source.path))
    if file.endswith(SUFFIX) and os.path.realpath(folder) == os.path.realpath(config.sessions):
        return os.path.join(config.state, "sessions", file.removesuffix(SUFFIX))
    from hashlib import sha256

    return os.path.join(config.state, "paths", sha256(os.fsencode(os.path.realpath(source.path))).hexdigest()[:32])


def state_folders(config: Config) -> list[str]:
    return sorted(map(str, config.state.glob("*/*/")))


def not_found(source: Source) -> NotFoundError:
    if source.name == source.path or _is_path(source.name):
        return NotFoundError(f"{source.path}: no such file")
    return NotFoundError(f"no session `{source.name}`; `llmhist sessions` lists them")


class EmptyFolder(ReadError):
    pass


def _in_folder(folder: str, on_error: OnError, on_other: Callable[[str], None]) -> list[str]:
    from llmhist.importers import files_in

    others: list[str] = []
    files = list(files_in(folder, on_error, others.append))
    for other in others:
        on_other(other)
    if not files:
        cause = "the folder holds no sessions, logs or exports"
        # A hidden file, such as .gitkeep, leaves a folder empty.
        seen = next((other for other in others if not os.path.basename(other).startswith(".")), None)
        on_error(ReadError(folder, f"{cause}; to read {seen}, name it") if seen else EmptyFolder(folder, cause))
    return files


def _is_path(value: str) -> bool:
    return "/" in value or os.sep in value or value.endswith(SUFFIX)


def _as_text(name: str) -> str:
    """A file name may hold any bytes, but a ref is printed as UTF-8."""
    return name if name.isascii() else name.encode(errors="replace").decode()
