"""Byte streams that fail with a ReadError, and can be looked into though they can't seek."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from llmhist.errors import OnError, ReadError

CHUNK = 1 << 18
MAGIC_BYTES = 16
_MAGIC = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b",
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    # pzstd begins with a skippable frame.
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "sqlite": rb"SQLite format 3\x00",
}


def container_of(head: bytes) -> str | None:
    """`zip`, `sqlite` or a kind of compression, by a file's first bytes; None for what may be text."""
    if head.startswith((b"{", b"[")):
        return None
    return next((kind for kind, magic in _MAGIC.items() if re.match(magic, head)), None)


@contextmanager
def translating(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(path, error.strerror or str(error)) from None


def chunks_of(file: IO[bytes], path: str) -> Iterator[bytes]:
    """What a pipe holds is passed on at once, so that a log can be searched while it is written."""
    with translating(path):
        while chunk := file.read1(CHUNK):  # type: ignore[attr-defined]
            yield chunk


def until_fault(chunks: Iterator[bytes], on_error: OnError) -> Iterator[bytes]:
    """End where an archive is damaged, so that what came before is served as from a cut file."""
    try:
        yield from chunks
    except ReadError as error:
        on_error(error)


def peek(
    chunks: Iterator[bytes], size: int, is_enough: Callable[[bytes], object] = lambda head: False
) -> tuple[bytes, Iterator[bytes]]:
    """At least `size` bytes from the start, unless fewer are enough or all there is, and the whole stream again."""
    head = b""
    while len(head) < size and not is_enough(head) and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, _prepend(head, chunks)


def _prepend(head: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield head
    yield from chunks


def as_file(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(chunks), CHUNK)


@contextmanager
def spooled(chunks: Iterable[bytes], path: str) -> Iterator[IO[bytes]]:
    """The bytes in an anonymous file, for a format that needs to seek."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(4 * CHUNK) as file:
        for chunk in chunks:
            with translating(path):
                file.write(chunk)
                file.flush()
        yield file


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
