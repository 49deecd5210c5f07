"""A whole process on a pseudo-terminal, timed until it ends or has drawn some texts."""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass

from tests.bench.timing import Job

ROWS, COLUMNS = 60, 160
PATIENCE = 60


@dataclass
class OnTerminal:
    job: Job
    until: tuple = ()

    def seconds(self):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LLMHIST_", "PYTHON"))}
        variables = inherited | {name: str(value) for name, value in self.job.variables.items()}
        variables |= {
            "TERM": "xterm-256color",
            "TZ": "UTC",
            "LC_ALL": "C.UTF-8",
            "LINES": str(ROWS),
            "COLUMNS": str(COLUMNS),
        }
        began = time.perf_counter()
        with subprocess.Popen(self.job.command, env=variables, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            received = self._read(ours)
            elapsed = time.perf_counter() - began
            if self.until:
                process.kill()
        os.close(ours)
        if not (self._is_drawn(received) if self.until else process.returncode == 0):
            sys.exit(f"{self.job.command} printed {received[-200:]!r}")
        return elapsed

    def _read(self, terminal):
        received = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while not self._is_drawn(received) and select.select([terminal], [], [], PATIENCE)[0]:
                if not (chunk := os.read(terminal, 1 << 16)):
                    break
                received += chunk
        return received

    def _is_drawn(self, received):
        return bool(self.until) and all(text.encode() in received for text in self.until)
