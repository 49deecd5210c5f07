"""Give the terminal to another program."""

import os
import signal
import sys

from llmhist import NotFoundError


def hand_over(program: str, arguments: list[str], folder: str | None) -> int:
    """Become the program, with no shell in between. Windows can't, so there its exit status is awaited."""
    try:
        if folder:
            os.chdir(folder)
            os.environ["PWD"] = os.getcwd()
        if sys.platform == "win32":
            import subprocess

            # Ctrl-C reaches both, and is the program's to handle.
            signal.signal(signal.SIGINT, lambda number, frame: None)
            return subprocess.call([program, *arguments[1:]])
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(program, arguments)
    except OSError as error:
        raise NotFoundError(f"can't start {program}: {error.strerror}") from None
