"""RE2, which matches in linear time. Python's `re` backtracks, so it never runs a user's pattern."""

from typing import Any

from llmhist.errors import PatternError

Compiled = Any


def compile_source(source: str, ignore_case: bool = False) -> Compiled:
    """Compile for both `str` and UTF-8 `bytes`. The dot matches a line break."""
    import re2

    options = re2.Options()
    options.dot_nl = True
    options.never_capture = True
    options.case_sensitive = not ignore_case
    options.log_errors = False
    # Each Unicode class is over a thousand instructions; the default of 8 MB refuses `\w{200}`.
    options.max_mem = 64 << 20
    try:
        return re2.compile(source, options)
    except re2.error as error:
        raise PatternError(error.args[0].decode(errors="replace")) from None
