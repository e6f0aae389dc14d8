"""The Dask cluster of a run: a private one, started only for a cache miss, or the user's own."""

import json
import logging
import os
import threading
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from ..artifacts.outcomes import InputError, RiskweaveError
from ..tasks.numerics.memory import HUGE_PAGES, PROMPT_RETURN
from ..tasks.numerics.threads import count_cores
from .child import Child, kill_group, tell, when_orphaned
from .turns import Turns

if TYPE_CHECKING:
    from distributed import Client

# A stage spreads over all cores by itself, so more workers would mostly add memory.
_MOST_WORKERS = 4
# A stage needs up to this many times the stored size of its inputs.
_MEMORY_PER_INPUT = 16
# From this many bytes of stored input on, a task claims a worker's declared memory.
_LARGE_INPUT = 200_000_000
# The share of this machine's memory that the running stages may need together.
_MEMORY_SHARE = 0.25
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
# Imported once, while the Prefect server starts, by the process that workers are forked from.
_PRELOAD = [
    "distributed",
    "riskweave.flows.settings",
    "riskweave.tasks.caching.compute",
    "lightgbm",
]


class Cluster:
    def __init__(self, address: str | None, expected: bool = True) -> None:
        """Unless work is `expected`, private workers start only once some has come."""
        self._address, self._expected = address, expected
        self._child: Child | None = None
        self._client: Client | None = None
        self._error: RiskweaveError | None = None
        self._starting, self._connecting = threading.Lock(), threading.Lock()
        self._turns: Turns | None = None

    def warm_up(self) -> None:
        with self._starting:
            if self._expected and not (self._address or self._child or self._error):
                self._child = Child(
                    __name__, HUGE_PAGES | dict(os.environ) | _ONE_THREAD | PROMPT_RETURN
                )

    def run[T](self, name: str, work: Callable[[], T], size: int) -> T:
        """Run `work`, whose stored inputs have `size` bytes, on a worker."""
        from distributed import KilledWorker

        with self._turn(size):
            try:
                client, key = self._connected(), f"{name}-{uuid.uuid4().hex}"
                return client.submit(work, key=key, resources=_claim(client, size)).result()
            except KilledWorker as error:
                raise MemoryError(
                    "its worker died three times, most likely for lack of memory"
                ) from error

    def close(self) -> None:
        with self._starting:
            self._error = RiskweaveError("the run was stopped")
            client, child, self._client, self._child = self._client, self._child, None, None
        if client:
            client.close()
        if child:
            child.stop(gently=False)

    def _turn(self, size: int) -> AbstractContextManager[None]:
        """Wait for a free private worker and enough memory."""
        from distributed.system import MEMORY_LIMIT  # a container's, if that is less

        with self._starting:
            room = MEMORY_LIMIT * _MEMORY_SHARE / _MEMORY_PER_INPUT
            self._turns = self._turns or Turns(_count_workers(), room)
        return nullcontext() if self._address else self._turns.take(size)

    def _connected(self) -> Client:
        with self._connecting:
            if self._error:
                raise self._error
            try:
                client = self._client = self._client or self._connect()
            except RiskweaveError as error:
                self._error = error
                raise
            return client

    def _connect(self) -> Client:
        from distributed import Client, Security

        from .tls import clear_errors_on_close

        clear_errors_on_close()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._expected = True
        self.warm_up()
        address, security = self._address, None
        if self._child:
            address, keys = json.loads(self._child.listen())
            security = Security(require_encryption=True, **keys)
        try:
            return Client(address, timeout=15, security=security, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}") from error


def _count_workers() -> int:
    return min(count_cores(), _MOST_WORKERS)


def _claim(client: Client, size: int) -> dict[str, float] | None:
    """The memory that a large task needs, if workers declare theirs. One of them must have it."""
    if size < _LARGE_INPUT:
        return None
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    most = max((worker["resources"].get("memory", 0) for worker in workers), default=0)
    return {"memory": min(size * _MEMORY_PER_INPUT, most)} if most else None


def _serve() -> None:
    """Anyone who can reach a Dask port can run code, so every link needs this run's own key."""
    import dask
    from distributed import LocalCluster, Security
    from distributed.utils import get_mp_context

    from . import tls

    when_orphaned(kill_group)
    tls.clear_errors_on_close()
    dask.config.set(
        {
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
            # Nobody reads these figures, and taking them costs a twentieth of a core.
            "distributed.admin.tick.interval": "500ms",
            "distributed.admin.system-monitor.interval": "5s",
            "distributed.scheduler.allowed-failures": 2,
            "distributed.scheduler.no-workers-timeout": "2 minutes",  # else a run would never end
            "distributed.worker.multiprocessing-method": "forkserver",
            # Dask's own value makes every large array a fresh mapping, which halves the speed.
            "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
        }
    )
    get_mp_context().set_forkserver_preload(_PRELOAD)
    security = Security.temporary()
    cluster = LocalCluster(
        n_workers=_count_workers(),
        threads_per_worker=1,
        memory_limit=0,
        preload=[tls.__name__],
        host="127.0.0.1",
        protocol="tls",
        security=security,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    keys = {
        key: getattr(security, key) for key in ("tls_ca_file", "tls_client_cert", "tls_client_key")
    }
    tell(json.dumps([cluster.scheduler_address, keys]))
    threading.Event().wait()


if __name__ == "__main__":
    _serve()
