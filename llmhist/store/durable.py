"""Locks, appends and rewrites that leave a file whole, old or new, wherever they are stopped."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from llmhist.errors import WriteError
from llmhist.store import system

LOCK_WAIT_SECONDS = 30


@contextmanager
def naming_failures(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"can't write {path}: {error.strerror or error}") from None


@contextmanager
def locked(path: str, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock of a real path. It is a file of its own, because a rewrite replaces the data's.

    Without `wait`, a lock that another process holds is a WriteError at once.
    """
    import filelock

    lock = filelock.FileLock(f"{path}.lock", mode=0o600, preserve_lock_file=True, fallback_to_soft=False)
    with naming_failures(path):
        make_folder(os.path.dirname(path))
        try:
            lock.acquire(timeout=LOCK_WAIT_SECONDS if wait else 0, poll_interval=0.01)
        except filelock.Timeout:
            held = f"has been locked by another process for {LOCK_WAIT_SECONDS} s"
            raise WriteError(f"{path} {held if wait else 'is locked by another process'}; try again") from None
    try:
        yield
    finally:
        lock.release()


def make_folder(folder: str) -> None:
    """Unlike `os.makedirs`, make every new level private and durable."""
    if not os.path.isdir(folder):
        # A drive that doesn't exist is its own parent.
        if (parent := os.path.dirname(folder)) != folder:
            make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        system.sync_folder(parent)


def append(path: str, lines: Iterable[bytes], before_undo: Callable[[], None] = lambda: None) -> None:
    """Add lines to the end of a file, and sync them.

    A reader may see each line as soon as it is written, so whole lines stay if the rest is interrupted or doesn't
    fit. They are undone only if the disk can't sync them, and only after `before_undo` has succeeded.
    """
    fd = os.open(path, os.O_WRONLY | os.O_APPEND | system.BINARY)
    try:
        start = end = os.fstat(fd).st_size
        try:
            for line in lines:
                try:
                    _write(fd, line)
                except OSError:
                    # If this fails too, what remains is a torn last line, which readers ignore.
                    with suppress(OSError):
                        # Readers accept a line that lacks only its LF.
                        if os.fstat(fd).st_size == end + len(line) - 1:
                            before_undo()
                        os.ftruncate(fd, end)
                    raise
                end += len(line)
        finally:
            try:
                system.sync(fd)
            except OSError:
                with suppress(OSError):
                    before_undo()
                    os.ftruncate(fd, start)
                raise
    finally:
        os.close(fd)


def replace(path: str, chunks: Iterable[bytes]) -> None:
    """Create or rewrite a file, keeping its mode and owner. The caller holds its lock, so one temporary name serves."""
    temporary = f"{path}.tmp"
    remove(temporary)
    fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | system.BINARY, 0o600)
    try:
        try:
            _copy_permissions(path, temporary)
            for chunk in chunks:
                _write(fd, chunk)
            # The data reaches the disk before the name does, or a power cut could leave the name on an empty file.
            system.sync(fd)
        finally:
            os.close(fd)
        system.rename_over(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    system.sync_folder(os.path.dirname(path))


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
        system.sync_folder(os.path.dirname(path))


def _copy_permissions(original: str, copy: str) -> None:
    with suppress(FileNotFoundError):
        status = os.stat(original)
        with suppress(AttributeError, PermissionError):
            os.chown(copy, status.st_uid, status.st_gid)
        os.chmod(copy, stat.S_IMODE(status.st_mode))


def _write(fd: int, data: bytes) -> None:
    """One write, unless the disk takes only part: the next then finishes or gives the reason."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]
