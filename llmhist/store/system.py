"""The differences between Linux, macOS and Windows, all in one place."""

import os
import sys
import time

if sys.platform == "win32":
    BINARY = os.O_BINARY

    def read_at(fd: int, size: int, offset: int, /) -> bytes:
        os.lseek(fd, offset, os.SEEK_SET)
        return os.read(fd, size)

else:
    BINARY = 0
    read_at = os.pread


def sync(fd: int) -> None:
    os.fsync(fd)
    if sys.platform == "darwin":
        import contextlib
        import fcntl

        # There, fsync leaves the data in the drive's cache. Network disks refuse the stronger call.
        with contextlib.suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)


def sync_folder(folder: str) -> None:
    """Make a new or renamed file's name durable. Windows can't open a folder, and journals the name itself."""
    if sys.platform != "win32":
        fd = os.open(folder, os.O_RDONLY)
        try:
            sync(fd)
        finally:
            os.close(fd)


def rename_over(source: str, target: str) -> None:
    """Replace atomically. Windows refuses while a reader has the target open, so there it is tried for a while."""
    for _ in range(100 if sys.platform == "win32" else 0):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(0.1)
    return os.replace(source, target)


def forkable_cores() -> int:
    """How many processes can share a search. Forking is safe only on Linux, in a program with one thread."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1:
        return len(os.sched_getaffinity(0))
    return 1
