"""A pass over many sessions, cut into parts of a few megabytes that are worked on in parallel and come back in order.

A part is a stretch of a large session file, or several small files. Anything else is read a message at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import TypeVar

from llmhist.errors import OnError, ReadError
from llmhist.fields import Record, Text
from llmhist.message import Message
from llmhist.reading.locate import SUFFIX, SessionFile
from llmhist.reading.messages import foreign_messages
from llmhist.reading.opening import file_size, open_file, open_snapshot
from llmhist.reading.parallel import ordered_map
from llmhist.store.snapshot import LineEnds, Snapshot

T = TypeVar("T")
LineOf = Callable[[Text | None, int], int | None]
"""Gives the line on which an offset in one of a message's texts stands, or with None the message's first line."""
Found = tuple[Message, SessionFile, LineOf]
Part = Callable[[OnError], Iterable[Found]]

PART_BYTES = 4 << 20
# Below this, decoding every line takes less time than loading and compiling a prefilter.
PREFILTER_BYTES = 256 << 10


@dataclass
class Sweep:
    files: Sequence[SessionFile]
    start_id: int = 0
    reverse: bool = False
    strict: bool = False
    """Report a torn last line."""
    prefilter: Callable[[], LineEnds | None] = lambda: None
    admits: Callable[[Record], bool] = lambda header: True
    """Whether a session file with this header is worth reading."""

    def run(self, work: Callable[[Iterable[Found]], T], on_error: OnError) -> Iterator[T]:
        """Yield what `work`, which may run in another process, makes of each part."""
        files = reversed(self.files) if self.reverse else self.files
        sized = [(file, _size_if_small(file)) for file in files]
        for small, group in groupby(sized, lambda item: item[1] is not None):
            if small:
                yield from _map(work, self._small_parts([(file, size or 0) for file, size in group]), on_error)
                continue
            for file, _ in group:
                try:
                    yield from self._run_alone(file, work, on_error)
                except ReadError as error:
                    on_error(error)

    def _run_alone(self, file: SessionFile, work: Callable[[Iterable[Found]], T], on_error: OnError) -> Iterator[T]:
        if (snapshot := open_snapshot(file)) is None:
            yield from (work([found]) for found in self._foreign(file, on_error))
            return
        with snapshot:
            start = snapshot.seek(self.start_id)
            choose = self._chooser(snapshot.end - start)
            bounds = [*range(start, snapshot.end, PART_BYTES), snapshot.end]
            parts = [partial(self._stretch, file, snapshot, choose, *stretch) for stretch in pairwise(bounds)]
            yield from _map(work, parts[::-1] if self.reverse else parts, on_error)
            self._report_torn(snapshot, on_error)

    def _small_parts(self, sized: list[tuple[SessionFile, int]]) -> list[Part]:
        batches: list[list[SessionFile]] = []
        room = 0
        for file, size in sized:
            if size > room or not batches:
                batches.append([])
                room = PART_BYTES
            batches[-1].append(file)
            room -= size
        choose = None if self.start_id else self._chooser(sum(size for _, size in sized))
        return [partial(self._whole_files, batch, choose) for batch in batches]

    def _whole_files(self, files: list[SessionFile], choose: LineEnds | None, on_error: OnError) -> Iterator[Found]:
        for file in files:
            try:
                if (snapshot := open_file(file)) is None:
                    yield from self._foreign(file, on_error)
                    continue
                with snapshot:
                    yield from self._lines(file, snapshot, choose, snapshot.seek(self.start_id), snapshot.end, on_error)
                    self._report_torn(snapshot, on_error)
            except ReadError as error:
                on_error(error)

    def _stretch(
        self, file: SessionFile, snapshot: Snapshot, choose: LineEnds | None, start: int, stop: int, on_error: OnError
    ) -> Iterator[Found]:
        """The lines that end between two offsets."""
        start, stop = snapshot.line_start(start), stop if stop == snapshot.end else snapshot.line_start(stop)
        return self._lines(file, snapshot, choose, start, stop, on_error)

    def _lines(
        self, file: SessionFile, snapshot: Snapshot, choose: LineEnds | None, start: int, stop: int, on_error: OnError
    ) -> Iterator[Found]:
        if start == stop or not self.admits(snapshot.header):
            return
        # Ids must rise from one part to the next too. A prefilter skips lines, so it can't tell anyway.
        previous = 0 if choose else snapshot.id_before(start)
        records = snapshot.records(on_error, start, stop, choose, previous)
        for offset, record in reversed(list(records)) if self.reverse else records:
            yield Message(file.name, record, snapshot.header), file, partial(_line_at, snapshot, offset)

    def _foreign(self, file: SessionFile, on_error: OnError) -> Iterator[Found]:
        for message, entry in foreign_messages(file, on_error, start_id=self.start_id, reverse=self.reverse):
            yield message, file, entry.line_of

    def _chooser(self, size: int) -> LineEnds | None:
        return self.prefilter() if size >= PREFILTER_BYTES else None

    def _report_torn(self, snapshot: Snapshot, on_error: OnError) -> None:
        if self.strict:
            snapshot.report_torn_line(on_error)


def _map(work: Callable[[Iterable[Found]], T], parts: Sequence[Part], on_error: OnError) -> Iterator[T]:
    def run(part: Part) -> tuple[T, list[ReadError]]:
        errors: list[ReadError] = []
        return work(part(errors.append)), errors

    for result, errors in ordered_map(run, parts):
        for error in errors:
            on_error(error)
        yield result


def _size_if_small(file: SessionFile) -> int | None:
    """An archive of any size can unpack to more than a part should hold, so only JSON lines count as small."""
    size = file_size(file) if file.path.endswith(SUFFIX) else None
    return size if size is not None and size <= PART_BYTES else None


def _line_at(snapshot: Snapshot, start: int, text: Text | None, offset: int) -> int:
    """All of a stored message stands on one line."""
    return snapshot.line_number(start)
