"""Helper processes that cannot outlive the command: each stops when its standard input closes."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

from ..artifacts.outcomes import RiskweaveError

_PATIENCE = 15


class Child:
    """Runs a module, which reports to its parent with `tell`."""

    def __init__(self, module: str, environment: dict[str, str]) -> None:
        self._module = module
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            # -P: a user's own random.py in the working folder must not shadow a library.
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=os.environ | environment | {"PYTHONSAFEPATH": "1"},
            start_new_session=True,  # Ctrl-C reaches the parent alone, which stops things in order
        )

    def listen(self) -> str:
        assert self._process.stdout
        if line := self._process.stdout.readline().strip():
            return line
        raise self.failure()

    def failure(self) -> RiskweaveError:
        self._log.seek(0)
        return RiskweaveError(f"{self._module} stopped:\n{self._log.read()[-2000:]}")

    def is_alive(self, after: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(after)
        return self._process.returncode is None

    def stop(self, gently: bool = True) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE if gently else 0)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process.stdout.close()
        self._log.close()


def tell(line: str) -> None:
    print(line, flush=True)


def when_orphaned(stop: Callable[[], None]) -> None:
    """Call `stop` once the parent is done or dead, and kill the process group if that hangs."""

    def watch() -> None:
        # Not sys.stdin, whose lock a daemon thread must not hold at exit.
        while os.read(0, 1024):
            pass
        deadline = threading.Timer(_PATIENCE, kill_group)
        deadline.daemon = True
        deadline.start()
        stop()

    threading.Thread(target=watch, daemon=True).start()


def kill_group() -> None:
    os.killpg(0, signal.SIGKILL)
