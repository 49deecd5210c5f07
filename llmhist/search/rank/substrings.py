"""Searches in bytes: StringZilla's, which are several times as fast, where it is installed."""

import re

__all__ = ["count", "find", "find_first_of"]


def _find_first_of(data: bytes, any_of: bytes, start: int = 0) -> int:
    return found.start() if (found := re.compile(b"[%b]" % re.escape(any_of)).search(data, start)) else -1


try:
    from stringzilla import count, find, find_first_of
except ImportError:
    count, find, find_first_of = bytes.count, bytes.find, _find_first_of  # type: ignore[assignment,unused-ignore]
