"""A response body, cut into its events.

One reader serves server-sent events, JSON lines and a whole JSON document, since servers mislabel them and even mix
them: an error in mid-stream may be bare JSON. httpx's `iter_lines` won't do, as it also splits at U+2028.
"""

import codecs
from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder, StringIO

from llmhist.errors import ProviderError
from llmhist.text import jsontext

_IGNORED_FIELDS = (":", "event:", "id:", "retry:")


def events(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield the text of each event as soon as it is whole; last, whatever had no framing."""
    data, unframed = StringIO(), StringIO()
    for line in _lines(chunks):
        if line.startswith("data:"):
            _append(data, line.removeprefix("data:").removeprefix(" ") + "\n")
        elif not line:
            if event := data.getvalue().strip():
                yield event
            data = StringIO()
        elif line.startswith("{") and line.rstrip().endswith("}") and not unframed.tell():
            yield line
        elif not line.startswith(_IGNORED_FIELDS):
            _append(unframed, line + "\n")
    yield from filter(None, (data.getvalue().strip(), unframed.getvalue().strip()))


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    line = StringIO()
    for chunk in chunks:
        *ends, start = decoder.decode(chunk).split("\n")
        for end in ends:
            yield line.getvalue() + end
            line = StringIO()
        _append(line, start)
    yield line.getvalue()


def _append(buffer: StringIO, text: str) -> None:
    buffer.write(text)
    if buffer.tell() > jsontext.MAX_MESSAGE_BYTES:
        raise ProviderError(f"the server's reply runs {jsontext.TOO_LARGE}; check the base URL")
