"""History: the Python API for all of a user's sessions.

What only some methods need is imported in them, since start-up is most of a short command's time.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from llmhist.config import Config
from llmhist.errors import InputError, OnError, ReadError, reporting
from llmhist.message import Side
from llmhist.reading import locate
from llmhist.reading.locate import SessionFile, StrPath
from llmhist.reading.opening import read_header, session_exists
from llmhist.session import Session

if TYPE_CHECKING:
    from llmhist.checks.gate import Report
    from llmhist.operations.doctor import Diagnosis
    from llmhist.operations.import_.run import ImportSummary
    from llmhist.operations.redact import Redaction
    from llmhist.operations.stats import Activity, SessionSummary
    from llmhist.reading.filters import When
    from llmhist.search.find import Search, Sort

Texts = str | Iterable[str]
Paths = StrPath | Iterable[StrPath]


class History:
    """The folder of sessions: `home`, else LLMHIST_HOME, else the platform's folders.

    Methods with `sessions` (names or globs) and `paths` (files, folders or `-`) cover every session when both are
    None; an empty list covers nothing.
    What can't be read goes to `on_error`; without one, ReadError is raised after the rest has been served.
    """

    def __init__(self, home: StrPath | None = None, *, on_error: OnError | None = None) -> None:
        self._config = Config(home)
        self._on_error = on_error

    @property
    def is_empty(self) -> bool:
        """Whether there is no session at all. One that can't be read counts as one."""
        try:
            return not any(map(session_exists, locate.in_history(self._config)))
        except ReadError:
            return False

    def session(self, name: StrPath | None = None, *, must_exist: bool = False) -> Session:
        """The session of this name or path, or the current one. `default` counts as existing."""
        file = locate.resolve(self._config, self._config.settings.session if name is None else name)
        if must_exist and file.name != locate.DEFAULT and not session_exists(file):
            raise locate.not_found(file)
        return Session._at(file, self._config, self._on_error)

    def sessions(
        self,
        pattern: str | None = None,
        *,
        literal: bool = False,
        regex: bool = False,
        extended: bool = False,
        ignore_case: bool = False,
    ) -> list[SessionSummary]:
        """The sessions, newest first; with a pattern, those whose name or title it matches, as a regex or as text."""
        from llmhist.operations.stats import summaries
        from llmhist.pattern.matcher import Matcher, choose_mode

        mode = choose_mode(literal=literal, regex=regex, extended=extended)
        matcher = None if pattern is None else Matcher(pattern, mode, ignore_case)
        with reporting(self._on_error) as on_error:
            found = summaries(locate.in_history(self._config), on_error)
        if matcher is None:
            return found
        tests = [reading.occurs_in for reading in (matcher, matcher.as_text) if reading]
        found = [each for each in found if any(test(text) for test in tests for text in (each.name, each.title or ""))]
        if not found:
            matcher.refuse_fallback()
        return found

    def find(
        self,
        pattern: Texts,
        *,
        sessions: Texts | None = None,
        paths: Paths | None = None,
        side: Side = "both",
        literal: bool = False,
        regex: bool = False,
        extended: bool = False,
        ignore_case: bool = False,
        match_all: bool = False,
        invert: bool = False,
        start_id: int | None = None,
        reverse: bool = False,
        sort: Sort = "session",
        max_count: int | None = None,
        model: str | None = None,
        since: When = None,
        until: When = None,
    ) -> Search:
        """The messages that a pattern matches, or any of several, by session name and then id.

        Ids belong to a session, so `start_id` searches one: the one given, else the current one.
        """
        from llmhist.pattern.matcher import Matcher, choose_mode
        from llmhist.reading.filters import Filter
        from llmhist.search.find import Search
        from llmhist.search.query import Query

        mode = choose_mode(literal=literal, regex=regex, extended=extended)
        matchers = [Matcher(text, mode, ignore_case) for text in _several(pattern)]
        if start_id is not None and sessions is None and paths is None:
            scope = [self.session(must_exist=True)._file]
        else:
            scope = self._scope(sessions, paths, self._on_error or _raise)
        if start_id is not None and len(scope) > 1:
            raise InputError(f"--start-id searches one session, and {len(scope)} were given")
        return Search(
            scope,
            Query(matchers, side, match_all=match_all, invert=invert),
            Filter(model, since, until),
            start_id=start_id or 0,
            reverse=reverse,
            sort=sort,
            max_count=max_count,
            on_error=self._on_error,
        )

    def check(
        self,
        *,
        forbid: Texts = (),
        require: Texts = (),
        require_each: Texts = (),
        secrets: bool = False,
        complete: bool = False,
        allow_empty: bool = False,
        sessions: Texts | None = None,
        paths: Paths | None = None,
        side: Side = "both",
        literal: bool = False,
        regex: bool = False,
        extended: bool = False,
        ignore_case: bool = False,
        model: str | None = None,
        since: When = None,
        until: When = None,
    ) -> Report:
        """Test every message against the rules. What can't be read is in the report's `errors`, and fails it."""
        from llmhist.checks.gate import check
        from llmhist.checks.rules import Rules
        from llmhist.pattern.matcher import choose_mode
        from llmhist.reading.filters import Filter

        mode = choose_mode(literal=literal, regex=regex, extended=extended)
        patterns = {"forbid": _several(forbid), "require": _several(require), "require-each": _several(require_each)}
        rules = Rules(patterns, secrets=secrets, complete=complete, side=side, mode=mode, ignore_case=ignore_case)
        errors: list[ReadError] = []
        unread: list[str] = []
        scope = self._scope(sessions, paths, errors.append, on_other=unread.append)
        report = check(
            scope, rules, Filter(model, since, until), allow_empty=allow_empty, each_counts=paths is not None
        )
        report.unread = unread
        report.errors[:0] = (error for error in errors if not (allow_empty and isinstance(error, locate.EmptyFolder)))
        return report

    def redact(
        self,
        text: str | None = None,
        *,
        secrets: bool = False,
        regex: bool = False,
        extended: bool = False,
        ignore_case: bool = False,
        sessions: Texts | None = None,
        paths: Paths | None = None,
        dry_run: bool = False,
    ) -> list[Redaction]:
        """Replace the text, which is literal unless told otherwise, or well-known secrets, with `[REDACTED]`."""
        from llmhist.operations.masker import masker_for
        from llmhist.operations.redact import LEFTOVERS, redact

        masker = masker_for(text, secrets=secrets, regex=regex, extended=extended, ignore_case=ignore_case)
        with reporting(self._on_error) as on_error:
            scope = self._scope(sessions, paths, on_error, LEFTOVERS)
            everywhere = sessions is None and paths is None
            return redact(self._config, scope, masker, on_error, everywhere=everywhere, dry_run=dry_run)

    def import_chats(
        self,
        *paths: StrPath,
        format: str | None = None,
        session: StrPath | None = None,
        dry_run: bool = False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> ImportSummary:
        """Import other tools' chats, each as a session or all into `session`. With no path, this machine's own."""
        from llmhist.operations.import_.run import Import

        target = None if session is None else locate.resolve(self._config, session)
        with reporting(self._on_error) as on_error:
            run = Import(
                self._config, format=format, target=target, dry_run=dry_run, on_error=on_error, on_progress=on_progress
            )
            return run.run([os.fspath(path) for path in paths])

    def stats(
        self,
        *,
        sessions: Texts | None = None,
        paths: Paths | None = None,
        model: str | None = None,
        since: When = None,
        until: When = None,
        on_note: Callable[[str], None] = lambda note: None,
    ) -> list[Activity]:
        """Messages and tokens by month, by model and by source."""
        from llmhist.operations.stats import activity
        from llmhist.reading.filters import Filter

        with reporting(self._on_error) as on_error:
            return activity(self._scope(sessions, paths, on_error), Filter(model, since, until), on_error, on_note)

    def doctor(self, *, sessions: Texts | None = None, repair: bool = False) -> Diagnosis:
        """Verify the configuration and every line of every session. `repair` moves damaged lines to a side file."""
        from llmhist.operations.doctor import diagnose

        return diagnose(self._config, self._scope(sessions, None, _raise), repair=repair)

    def _scope(
        self,
        sessions: Texts | None,
        paths: Paths | None,
        on_error: OnError,
        endings: tuple[str, ...] = (locate.SUFFIX,),
        on_other: Callable[[str], None] = lambda path: None,
    ) -> list[SessionFile]:
        if sessions is None and paths is None:
            return locate.in_history(self._config, endings)
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths or ()
        names = _several(() if sessions is None else sessions)
        known = locate.in_history(self._config, endings) if names else []
        named = sorted({file for name in names for file in locate.matching(self._config, name, known)})
        for file in named:
            if file.name in names and file.name != locate.DEFAULT and read_header(file).get("deleted"):
                raise locate.not_found(file)
        return list(dict.fromkeys([*named, *locate.at_paths(self._config, paths, on_error, on_other)]))


def _several(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _raise(error: ReadError) -> None:
    raise error
