"""Stages as Prefect tasks: the store decides what is cached, and Dask runs the rest."""

import contextvars
import errno
import re
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from prefect import task
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from riskweave.artifacts.outcomes import InputError, RiskweaveError
from riskweave.artifacts.store import Ref, Store
from riskweave.flows.engine.calls import Call
from riskweave.flows.engine.keys import cache_key
from riskweave.flows.engine.redaction import failed_state, redact_text, result_of
from riskweave.flows.engine.stages import Pending, Record, Run
from riskweave.tasks.memory import return_memory

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

# Threads that wait for inputs and for Dask. Stages queue in dependency order, so any number works.
_WAITERS = 64
# Some of Prefect's UIs read a cell as Markdown and others as text. An invisible space at these
# places makes it the same text in both.
_MARKUP = re.compile(r"(?i)(?<=<)|(?<=\])(?=[(\[:])|(?<=:)(?=//)|(?<=www)(?=\.)")
_PASSING = {
    errno.EIO,
    errno.EAGAIN,
    errno.EBUSY,
    errno.ESTALE,
    errno.ENETUNREACH,
    errno.EHOSTUNREACH,
}


class Cluster(Protocol):
    def warm_up(self) -> None: ...

    def room_for(self, size: int) -> AbstractContextManager[None]: ...

    def runner(self) -> "DaskTaskRunner": ...


@dataclass(frozen=True)
class Order:
    """A task's one parameter. Prefect would search inside a dataclass, so it holds a closure."""

    fulfil: Callable[[], tuple[Ref, float]]


def _may_pass(_task: Any, _run: Any, state: State) -> bool:
    error = getattr(state.data, "error", None)
    return (
        isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", 0) in _PASSING
    )


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=3,
    retry_delay_seconds=[1, 5, 20],
    retry_condition_fn=_may_pass,
)
def _run_stage(order: Order) -> State:
    try:
        ref, seconds = order.fulfil()
    except Exception as error:
        return failed_state(error)
    name = "Skipped" if ref.skipped else "Completed" if seconds else "Cached"
    return Completed(name=name, message=redact_text(ref.skipped) or None, data=(ref, seconds))


def _fulfil(call: Call, key: str, store: Store, forced: bool = False) -> tuple[Ref, float]:
    # Looked up here too: when a worker dies, Dask runs its finished tasks again.
    if not forced and (ref := store.recall(key)):
        return ref, 0.0
    started = time.perf_counter()
    ref = call.execute(store)
    return_memory()
    # Otherwise this key would lead to what other content or other code gave.
    if cache_key(call.function, call.arguments) != key:
        raise InputError(
            f"a file changed while {call.name} was reading it: run again"
            if call.files()
            else f"the worker that ran {call.name} has other versions of riskweave or its libraries"
        )
    store.remember(key, ref, bool(call.files()))
    return ref, max(round(time.perf_counter() - started, 3), 0.001)


class OrchestratedRun(Run):
    """`force` names stages to run again, with their dependants. A `shown` run has a page."""

    resumable = True

    def __init__(
        self,
        store: Store,
        cluster: Cluster,
        progress: Callable[[Record], None],
        force: Collection[str] = (),
        shown: bool = False,
    ) -> None:
        super().__init__(progress)
        self.store: Store = store
        self._cluster, self._force, self._shown = cluster, set(force), shown
        self._waiters = ThreadPoolExecutor(_WAITERS)
        self._in_process, self._showing = threading.Lock(), threading.Lock()
        self._states: dict[str, State] = {}
        self.ended = 0
        self._forced: set[str] = set()
        self._bar: Any = create_progress_artifact(0.0, description="Stages done") if shown else None
        self._shown_at = time.monotonic()

    def close(self) -> None:
        self.failure = self.failure or RiskweaveError("the run was stopped")
        self._waiters.shutdown(wait=False)

    def finish(self) -> None:
        names = {name for r in self.records for name in (r.name, r.name.partition(" #")[0], "all")}
        if unknown := self._force - names:
            raise InputError(f"there is no stage {min(unknown)!r} to force: run.json lists them")
        if self._shown:
            update_progress_artifact(self._bar, 100.0)

    def show_table(self, title: str, rows: list[dict[str, str]]) -> None:
        if self._shown and rows:
            cells = [{k: _MARKUP.sub("\u200b", v) for k, v in row.items()} for row in rows]
            create_table_artifact(cells, key=re.sub(r"\W+", "-", title.lower()), description=title)

    def _announce(self, record: Record, state: str) -> None:
        super()._announce(record, state)
        with self._showing:
            if due := self._shown and time.monotonic() > self._shown_at + 2:
                self._shown_at = time.monotonic()
        if due:
            done = [r.state not in ("waiting", "running") for r in self.records]
            update_progress_artifact(self._bar, 95 * sum(done) / len(done))

    def _schedule(self, work: Callable[[], None], pending: Pending) -> None:
        self._waiters.submit(contextvars.copy_context().run, work)

    def _produce(self, call: Call, record: Record, upstream: list[Record]) -> Ref:
        key, store = cache_key(call.function, call.arguments), self.store
        kind = call.name.partition(" #")[0]
        self.keys.add(key)
        if forced := bool(
            self._force & {call.name, kind, "all"} or self._forced & {r.name for r in upstream}
        ):
            self._forced.add(call.name)
        order = Order(lambda: _fulfil(call, key, store, forced))
        named = _run_stage.with_options(name=kind, task_run_name=call.name)
        inputs = [self._states[r.name] for r in upstream if r.name in self._states]
        if miss := forced or store.recall(key) is None:
            self._announce(record, "running")
            if self._force or call.files():  # new data, so workers will be needed soon
                self._cluster.warm_up()
        if miss and call.belongs_on_dask():
            with self._cluster.room_for(call.size()):
                state = self._on_dask(named, order, inputs)
        else:
            with self._in_process:  # the limit on BLAS threads is set for the whole process
                state = named(order, wait_for=inputs, return_state=True)
        self._states[call.name] = state
        with self._showing:
            self.ended += 1
        ref, record.seconds = result_of(state)
        record.state = "completed" if miss else "cached"
        return ref

    def _on_dask(self, named: Any, order: Order, inputs: list[State]) -> State:
        from distributed import KilledWorker

        future: Any = self._cluster.runner().submit(named, {"order": order}, wait_for=inputs)  # type: ignore[arg-type]
        try:
            return (
                future.wrapped_future.result()
            )  # the Prefect future's own wait hides a killed worker
        except KilledWorker as error:
            raise MemoryError(
                "its worker died three times, most likely for lack of memory"
            ) from error
