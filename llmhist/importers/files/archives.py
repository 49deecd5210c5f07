"""Zip archives, read as streams, and the limits that any packed file must meet before its content is parsed."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from llmhist.errors import ReadError
from llmhist.importers.files import compressed
from llmhist.importers.files.streams import CHUNK, MAGIC_BYTES, container_of, peek, spooled, until_fault

Choose = Callable[[Iterable[str]], list[str]]
"""Picks the names of the members to read."""

MAX_UNPACKED_BYTES = 16 << 30
MAX_NESTING = 4
# Opening a member takes as long as unpacking this much, so a bomb of empty members meets the limit too.
_LEAST_MEMBER_BYTES = 1 << 16


def members(path: str, file: IO[bytes], choose: Choose) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield the path and content of each chosen member."""
    archive = _open(path, file)
    wanted = set(choose(info.filename for info in archive.infolist()))
    for info in archive.infolist():
        if info.filename in wanted:
            name = f"{path}/{info.filename}"
            yield name, _unzipped(name, archive, info)


def check_limits(path: str, kind: str, file: IO[bytes], choose: Choose) -> None:
    total = 0
    for size in _sizes(path, kind, file, choose, 1):
        total += size
        if total > MAX_UNPACKED_BYTES:
            raise ReadError(path, "past the limit of 16 GiB for an unpacked archive")


def _sizes(path: str, kind: str, file: IO[bytes], choose: Choose, depth: int) -> Iterator[int]:
    """Yield the unpacked sizes. A zip's headers can't hide any, since reading stops at the size that they give."""
    if depth > MAX_NESTING:
        raise ReadError(path, f"archives nested past the limit of {MAX_NESTING} levels")
    if kind != "zip":
        yield from compressed.sizes(path, kind, file)
    else:
        try:
            infos = _open(path, file).infolist()
        except ReadError:
            return  # Here and below, reading meets the same damage and reports it.
        yield from (max(info.file_size, _LEAST_MEMBER_BYTES) for info in infos)
    contents = members(path, file, choose) if kind == "zip" else [(path, compressed.decompressed(path, kind, file))]
    for name, chunks in contents:
        head, chunks = peek(until_fault(chunks, lambda error: None), MAGIC_BYTES)
        if (inner_kind := container_of(head)) and inner_kind != "sqlite":
            with spooled(chunks, name) as inner:
                yield from _sizes(name, inner_kind, inner, choose, depth + 1)


def _open(path: str, file: IO[bytes]) -> ZipFile:
    with _unzipping(path):
        return ZipFile(file)


def _unzipped(name: str, archive: ZipFile, info: ZipInfo) -> Iterator[bytes]:
    if info.flag_bits & 1:
        raise ReadError(name, "it is encrypted; unzip it first")
    # Python unpacks the other methods with no bound on memory.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ReadError(name, "it is compressed with a method other than deflate; unzip it first")
    with _unzipping(name), archive.open(info) as member:
        while chunk := member.read1(CHUNK):  # type: ignore[attr-defined]
            yield chunk


@contextmanager
def _unzipping(path: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError, OSError):
        raise ReadError(path, "the zip archive is damaged or cut short; download it again") from None
