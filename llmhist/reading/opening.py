"""Open a session's file, and read its header."""

import os
from stat import S_ISREG

from llmhist.errors import ReadError
from llmhist.reading.locate import STDIN, SessionFile
from llmhist.store.records import Header
from llmhist.store.snapshot import NotASession, Snapshot


def file_size(file: SessionFile) -> int | None:
    """None for anything but a regular file: a pipe can be read only once, so it is never opened for a look."""
    try:
        status = os.stat(file.path)
    except OSError:
        return None
    return status.st_size if S_ISREG(status.st_mode) and file.path != STDIN else None


def open_file(file: SessionFile) -> Snapshot | None:
    """A snapshot of a regular file, or None if that is a read-only session."""
    try:
        return Snapshot(file.path)
    except NotASession:
        return None
    except OSError as error:
        raise ReadError(file.path, str(error.strerror)) from None


def open_snapshot(file: SessionFile) -> Snapshot | None:
    """As `open_file`, for any source. An absent file is an empty session."""
    if file_size(file) is not None:
        return open_file(file)
    return Snapshot(os.devnull) if _is_absent(file.path) else None


def is_session_file(file: SessionFile) -> bool:
    if (snapshot := open_snapshot(file)) is not None:
        snapshot.close()
    return snapshot is not None


def read_header(file: SessionFile) -> Header:
    if (snapshot := open_snapshot(file)) is None:
        return {}
    with snapshot:
        return snapshot.header


def header_text(file: SessionFile, name: str) -> str | None:
    return value if isinstance(value := read_header(file).get(name), str) else None


def session_exists(file: SessionFile) -> bool:
    return not _is_absent(file.path) and not read_header(file).get("deleted")


def _is_absent(path: str) -> bool:
    """Only a missing file counts: a broken link or a closed folder hides messages, and reading it names the fault."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError) and path != STDIN
    return False
