"""Timestamps as people see them."""

import locale
from contextlib import suppress
from datetime import datetime
from functools import cache


def local_time(timestamp: datetime | None) -> str:
    """In the user's zone and locale; an empty string when there is none."""
    return timestamp.astimezone().strftime(_pattern()) if timestamp else ""


@cache
def _pattern() -> str:
    with suppress(locale.Error):
        if locale.setlocale(locale.LC_TIME, "").partition(".")[0] not in ("C", "POSIX"):
            return "%x %X"
    # The C locale's own form, 03/01/26, reads differently in every country.
    return "%Y-%m-%d %H:%M:%S"
