"""A job in a process of its own, at a low priority, which ends with the process that started it."""

import json
import os
import signal
import threading
from typing import Any

from ..artifacts.outcomes import RiskweaveError
from .child import Child, tell, when_orphaned

_REQUEST = "RISKWEAVE_REQUEST"


class BackgroundJob:
    def __init__(self, request: str) -> None:
        """`request` has the arguments of `launch`, as JSON."""
        self.stages, self.error = 0, ""
        self._child = Child(__name__, {_REQUEST: request})
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def is_alive(self) -> bool:
        return self._watcher.is_alive()

    def stop(self) -> None:
        self._child.stop()

    def _watch(self) -> None:
        try:
            while (message := json.loads(self._child.listen())) is None:
                self.stages += 1
            self.error = message
        except (RiskweaveError, ValueError) as error:
            self.error = str(error)
        finally:
            self._child.stop()


def _perform() -> None:
    """Tells null for each stage that ends, and at last the error or an empty text."""
    from .launch import launch

    def progress(record: Any) -> None:
        if record.state in ("completed", "cached"):
            os.write(1, b"null\n")

    os.nice(10)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    try:
        launch(**json.loads(os.environ.pop(_REQUEST)), progress=progress)
        tell('""')
    except (RiskweaveError, OSError) as error:
        tell(json.dumps(str(error)))
    os._exit(0)


if __name__ == "__main__":
    _perform()
