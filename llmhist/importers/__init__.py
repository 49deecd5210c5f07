"""A foreign file in, conversations out. Nothing here touches the store, prints, or writes to a source."""

from collections.abc import Callable, Iterator

from llmhist.errors import OnError
from llmhist.importers import formats
from llmhist.importers.conversation import Conversation, Entry
from llmhist.importers.places import files_in, local_histories
from llmhist.importers.records import source_of
from llmhist.importers.source import Options, UnknownFormat
from llmhist.importers.streams import chunks_of, translating

__all__ = ["FORMATS", "Conversation", "Entry", "UnknownFormat", "files_in", "local_histories", "read"]

FORMATS = tuple(sorted(formats.BY_NAME))


def read(
    path: str,
    *,
    format: str | None = None,
    keys: bool = True,
    on_error: OnError,
    on_skip: Callable[[str], None] = lambda reason: None,
    on_progress: Callable[[int], None] = lambda size: None,
) -> Iterator[Conversation]:
    """Yield the conversations in one file, which may be a pipe; `-` is stdin."""
    with translating(path):
        file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
    with file:
        yield from formats.conversations(
            source_of(path, chunks_of(file, path), Options(format, keys, on_error, on_skip))
        )
