"""An ordered map over forked processes.

Threads would queue for the interpreter as soon as many lines match, and a `multiprocessing` pool takes longer to
import and start than most searches take. A fork also inherits the compiled pattern and the open snapshot.
"""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any, TypeVar

from llmhist.store.system import forkable_cores

T = TypeVar("T")
R = TypeVar("R")

_MAX_PROCESSES = 8
_MIN_TASKS_EACH = 2


def ordered_map(function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """As `map`, for a function with no side effects. A pipe's buffer bounds how far a worker runs ahead."""
    # The first result is often all that is wanted, so it comes before any fork.
    yield from map(function, tasks[:1])
    tasks = tasks[1:]
    processes = min(len(tasks) // _MIN_TASKS_EACH, _MAX_PROCESSES)
    if processes < 2 or (processes := min(processes, forkable_cores())) < 2:
        yield from map(function, tasks)
        return
    import pickle

    with ExitStack() as stack:
        pipes: dict[int, IO[bytes]] = {}
        with suppress(OSError):
            for turn in range(1, processes):
                pipes[turn] = _start(stack, function, tasks[turn::processes], pipes)
        for index, task in enumerate(tasks):
            pipe = pipes.get(index % processes)
            try:
                result = pickle.load(pipe) if pipe else function(task)
            except (EOFError, pickle.UnpicklingError):
                # The worker has died. Doing its share here loses nothing, and brings out any error that it met.
                del pipes[index % processes]
                result = function(task)
            yield result


def _start(
    stack: ExitStack, function: Callable[[T], Any], tasks: Sequence[T], others: dict[int, IO[bytes]]
) -> IO[bytes]:
    import pickle

    reading, writing = os.pipe()
    pipe = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as results:
        if pid := os.fork():
            stack.callback(_stop, pid)
            return pipe
        try:
            # With the parent as the only reader, a worker's next write fails when the parent is gone.
            for reader in (pipe, *others.values()):
                reader.close()
            for task in tasks:
                pickle.dump(function(task), results)
                results.flush()
        finally:
            os._exit(0)


def _stop(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        if os.waitpid(pid, os.WNOHANG) == (0, 0):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
