"""The files that a command covers, from the names, globs, short names and paths that it was given."""

import os
from collections.abc import Callable, Iterable

from llmhist.config import Config
from llmhist.errors import NotFoundError, OnError
from llmhist.reading import locate
from llmhist.reading.locate import SessionFile, StrPath
from llmhist.reading.opening import read_header, session_exists


def files(
    config: Config,
    sessions: str | Iterable[str] | None,
    paths: StrPath | Iterable[StrPath] | None,
    on_error: OnError,
    endings: tuple[str, ...] = (locate.SUFFIX,),
    on_other: Callable[[str], None] = lambda path: None,
    *,
    exact: bool = False,
) -> list[SessionFile]:
    """Every session if both are None. What changes sessions asks for `exact` names, and takes no short ones."""
    if sessions is None and paths is None:
        return locate.in_history(config, endings)
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths or ()
    names = [sessions] if isinstance(sessions, str) else list(sessions or ())
    known = locate.in_history(config, endings) if names else []
    named = sorted({file for name in names for file in _matching(config, name, known, exact)})
    return list(dict.fromkeys([*named, *locate.at_paths(config, paths, on_error, on_other)]))


def _matching(config: Config, name: str, known: list[SessionFile], exact: bool) -> list[SessionFile]:
    try:
        found = locate.matching(config, name, known)
        if any(file.name == name != locate.DEFAULT and read_header(file).get("deleted") for file in found):
            raise locate.not_found(found[0])
        return found
    except NotFoundError:
        if exact or (whole := expanded(config, name)) == name:
            raise not_found(config, locate.resolve(config, name)) from None
        return [locate.resolve(config, whole)]


def expanded(config: Config, name: str) -> str:
    """The name of the session that a short name fits; any other name as it is."""
    if name == locate.DEFAULT or session_exists(locate.resolve(config, name)):
        return name
    from llmhist.reading.short_names import expand

    return file.name if (file := expand(config, name)) else name


def not_found(config: Config, file: SessionFile) -> NotFoundError:
    from llmhist.reading.short_names import fitting

    if len(found := fitting(config, file.name)) == 1:
        return NotFoundError(f"no session `{file.name}`; this needs the exact name, which may be {found[0].name}")
    return locate.not_found(file)
