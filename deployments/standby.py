"""A process that has imported Prefect and the flows before the run that it will perform is due.

Prefect's runner spawns a process for each run with `multiprocessing`, and has no option for how.
So the standby takes the place of the spawn context's `Process`. It is the runner's own child and
performs one run, so cancelling and crash detection work as they do in any other.
"""

import gc
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnProcess
from pathlib import Path
from typing import Any

# A short run has ended by then, without sharing the cores with the next process's imports.
_HEAD_START = 10
_SECONDS_TO_EXIT = 4


class Standby:
    """Keeps one process waiting, with `module` imported."""

    def __init__(self, module: str) -> None:
        self._module, self._taken = module, -float("inf")
        self._waiting: _WaitingProcess | None = None

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Meanwhile, what is spawned as `Process(target=..., args=...)` starts in the standby."""
        context: Any = multiprocessing.get_context("spawn")
        context.Process = self._take
        try:
            yield
        finally:
            del context.Process
            self._discard()

    def refill(self, idle: bool) -> None:
        """Start a process if none is waiting. `idle` says that no run is under way."""
        if not self._waiting and (idle or time.monotonic() > self._taken + _HEAD_START):
            self._waiting = _WaitingProcess(self._module)

    def _take(self, **work: Any) -> SpawnProcess:
        if work.keys() != {"target", "args"}:
            return SpawnProcess(**work)
        if self._waiting and not self._waiting.is_usable():
            self._discard()
        self._taken, process = time.monotonic(), self._waiting or _WaitingProcess(self._module)
        self._waiting, process.work = None, (work["target"], work["args"])
        return process

    def _discard(self) -> None:
        if self._waiting:
            self._waiting.kill()
            self._waiting.join()
            self._waiting = None


class _WaitingProcess(SpawnProcess):
    """Runs from its creation on. `start` only sends it its work."""

    work: tuple[Callable[..., object], tuple[Any, ...]]

    def __init__(self, module: str) -> None:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        super().__init__(target=_await_work, args=[module, receiver])
        code = _code_stamps()
        with receiver:
            super().start()
        self._sender, self._code = sender, code

    def is_usable(self) -> bool:
        """Old code must not run: its results would be cached under the new code's hash."""
        return self.is_alive() and _code_stamps() == self._code

    def start(self) -> None:
        with self._sender:
            self._sender.send(self.work)


def _await_work(module: str, receiver: Connection) -> None:
    import_module(module)
    gc.freeze()  # or each full collection during the run would visit all that was imported
    try:
        with receiver:
            target, arguments = receiver.recv()
    except EOFError:  # the parent has ended
        return
    try:
        target(*arguments)
    except SystemExit as ending:  # a cancelled run: Python would wait for its stage's thread
        deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [ending.code or 0])
        deadline.daemon = True
        deadline.start()
        raise


def _code_stamps() -> dict[str, int]:
    """When riskweave's modules, and the folders that libraries are installed in, last changed."""
    own = [m for name, m in sys.modules.copy().items() if name.partition(".")[0] == "riskweave"]
    stamps = {}
    for path in [*sys.path, *filter(None, (module.__file__ for module in own))]:
        with suppress(OSError):
            stamps[path] = Path(path).stat().st_ctime_ns
    return stamps
