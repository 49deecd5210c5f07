"""Zip archives and zstd files, read as streams, and measured before any of their content is parsed."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from llmhist.errors import ReadError
from llmhist.importers.files.streams import CHUNK, MAGIC_BYTES, container_of, peek, spooled, translating, until_fault

Choose = Callable[[Iterable[str]], list[str]]
"""Picks the names of the members to read."""

MAX_UNPACKED_BYTES = 16 << 30
MAX_NESTING = 4
# Opening a member takes as long as unpacking this much, so a bomb of empty members meets the limit too.
_LEAST_MEMBER_BYTES = 1 << 16
# This much can't unpack to more than 32 MiB, and the library has no other bound that also tells a cut file.
_ZSTD_BITE = 1 << 10


def members(path: str, file: IO[bytes], choose: Choose) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield the path and content of each chosen member."""
    archive = _open(path, file)
    wanted = set(choose(info.filename for info in archive.infolist()))
    for info in archive.infolist():
        if info.filename in wanted:
            name = f"{path}/{info.filename}"
            yield name, _unzipped(name, archive, info)


def decompressed(path: str, file: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    try:
        with translating(path):
            file.seek(0)
            while data := (frame.eof and frame.unused_data) or file.read(_ZSTD_BITE):
                frame = decompressor.decompressobj() if frame.eof else frame
                yield frame.decompress(data)
    except zstandard.ZstdError:
        raise ReadError(path, "the zstd data is damaged") from None
    if not frame.eof:
        raise ReadError(path, "the zstd data is cut short")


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
    if kind == "zstd":
        yield from _zstd_sizes(path, file)
    else:
        try:
            infos = _open(path, file).infolist()
        except ReadError:
            return  # Here and below, reading meets the same damage and reports it.
        yield from (max(info.file_size, _LEAST_MEMBER_BYTES) for info in infos)
    for name, chunks in members(path, file, choose) if kind == "zip" else [(path, decompressed(path, file))]:
        head, chunks = peek(until_fault(chunks, lambda error: None), MAGIC_BYTES)
        if (inner_kind := container_of(head)) in ("zip", "zstd"):
            with spooled(chunks, name) as inner:
                yield from _sizes(name, inner_kind, inner, choose, depth + 1)


def _zstd_sizes(path: str, file: IO[bytes]) -> Iterator[int]:
    """Unpack into one small buffer, which is many times faster than `decompressed`."""
    import zstandard

    buffer = bytearray(CHUNK)
    with translating(path), suppress(zstandard.ZstdError):
        file.seek(0)
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
        yield from iter(lambda: reader.readinto(buffer), 0)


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
