"""A run whose stages are Prefect tasks, cached in the store and, if heavy, computed on Dask."""

import concurrent.futures
import errno
import inspect
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Protocol

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.futures import PrefectConcurrentFuture
from prefect.states import Cancelled, Completed, Crashed, State

from ...artifacts.outcomes import InputError, RiskweaveError
from ...artifacts.store import Ref, Store
from .calls import Call, count_bytes
from .compute import compute, compute_on_worker
from .futures import Future
from .keys import cache_key
from .page import RunPage
from .redaction import failed_state, redact_text
from .run import Progress, Record, Run, StageError

_RETRY_DELAYS = [1.0, 5.0, 20.0]
_TRANSIENT = {
    errno.EIO,
    errno.EAGAIN,
    errno.EBUSY,
    errno.ESTALE,
    errno.ENETUNREACH,
    errno.EHOSTUNREACH,
}


class Workers(Protocol):
    def warm_up(self) -> None: ...

    def run[T](self, name: str, work: Callable[[], T], size: int) -> T: ...

    def close(self) -> None: ...


class PrefectRun(Run):
    """Submits to the task runner of the current flow.

    Without `workers`, every task runs in this process. `force` names tasks to run again, with their
    dependants. `public` is text whose quotations may stand in Prefect's history.
    """

    resumable = True

    def __init__(
        self,
        store: Store,
        workers: Workers | None,
        progress: Progress,
        force: Collection[str],
        page: RunPage | None,
        public: str,
    ) -> None:
        super().__init__(progress)
        self.store: Store = store
        self._stopped = False
        self._workers, self._force, self._page, self._public = workers, set(force), page, public
        self._forced: set[str] = set()
        self._started: list[PrefectConcurrentFuture[Ref]] = []
        self._in_process = threading.Lock()  # the limit on BLAS threads is set for the process

    def wait(self, source: PrefectConcurrentFuture[Ref]) -> Ref:
        _await(source)
        if not source.wrapped_future.cancelled() and source.state.is_completed():
            return source.result()
        raise self.failure or RiskweaveError(f"a task ended as {source.state.name}")

    def wait_for_all(self) -> None:
        if self.failure:
            self._cancel()
        for source in self._started:
            _await(source)
        super().wait_for_all()

    def count_ended(self) -> int:
        futures = (source.wrapped_future for source in self._started)
        return sum(future.done() and not future.cancelled() for future in futures)

    def stop(self) -> None:
        """Start no further task, and end those on Dask."""
        self.failure, self._stopped = self.failure or RiskweaveError("the run was stopped"), True
        self._cancel()
        if self._workers:
            self._workers.close()

    def finish(self) -> None:
        names = {name for r in self.records for name in (r.name, r.name.partition(" #")[0], "all")}
        if unknown := self._force - names:
            raise InputError(f"this run has no stage {min(unknown)} to force: run it again without")
        super().finish()
        if self._page:
            self._page.finish()

    def recall(self, key: str, stage: str = "") -> Future[Any] | None:
        return None if self._force else super().recall(key, stage)

    def show_table(self, title: str, rows: list[dict[str, str]]) -> None:
        if self._page:
            self._page.show_table(title, rows)

    def _announce(self, record: Record, state: str) -> None:
        super()._announce(record, state)
        if self._page:
            self._page.show_progress(self.records)

    def _cancel(self) -> None:
        for source in reversed(self._started):
            source.wrapped_future.cancel()

    def _start(self, call: Call, record: Record) -> PrefectConcurrentFuture[Ref]:
        @wraps(inspect.unwrap(call.function))
        def run_task(*arguments: Any, **named: Any) -> State:
            given = inspect.signature(call.function).bind(*arguments, **named).args
            return self._run_task(replace(call, arguments=list(given)), record)

        task: Task[..., Any] = Task(
            run_task,
            name=call.name,
            task_run_name=record.name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(_RETRY_DELAYS),
            retry_delay_seconds=_RETRY_DELAYS,
            retry_condition_fn=lambda task, run, state: not self.failure,
        )
        self._started.append(source := task.submit(*call.arguments))  # type: ignore[arg-type]
        return source  # type: ignore[return-value]

    def _run_task(self, call: Call, record: Record) -> State:
        try:
            if self.failure:
                raise self.failure
            ref = self._complete(call, record)
        except Exception as error:
            if self._stopped:
                return Crashed(message="The run was stopped.")
            if error is self.failure:
                record.state, record.notes = "waiting", []
                return Cancelled(message="An earlier task failed.")
            if _may_retry(error):
                record.seconds = 0.0
            else:
                self.failure = self.failure or error
                self._cancel()
            return failed_state(error, self._public)
        reason = redact_text(ref.skipped, self._public) or None
        return Completed(name=record.state.title(), message=reason, data=ref)

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        self.keys.add(key := cache_key(call.function, call.arguments))
        names = {call.name, call.name.partition(" #")[0], "all"}
        if forced := bool(self._force & names or self._forced & upstream):
            self._forced.add(call.name)
        elif ref := self.store.recall(key):
            record.state = "cached"
            return ref
        if self._workers and (forced or call.files()):  # new data, so workers will be needed soon
            self._workers.warm_up()
        if self._workers and call.belongs_on_dask():
            self._announce(record, "running")
            work = partial(compute_on_worker, call, key, self.store, forced)
            if done := self._workers.run(call.name, work, call.size() + count_bytes(call.files())):
                ref, record.seconds = done
                return ref
        with self._in_process:
            if self.failure:
                raise self.failure
            self._announce(record, "running")
            ref, record.seconds = compute(call, key, self.store, forced)
        return ref


def _may_retry(error: Exception) -> bool:
    """Whether the error is of a kind that passes, and the current task has a retry left."""
    cause = error.__cause__ if isinstance(error, StageError) else None
    lost = isinstance(cause, ConnectionError | TimeoutError)
    context: Any = TaskRunContext.get()
    has_retries = context.task_run.run_count <= len(_RETRY_DELAYS)
    return has_retries and (lost or getattr(cause, "errno", 0) in _TRANSIENT)


def _await(source: PrefectConcurrentFuture[Ref]) -> None:
    # In short waits: under Polars' signal handler, Ctrl-C does not interrupt an endless one.
    while not source.wrapped_future.done():
        concurrent.futures.wait([source.wrapped_future], timeout=0.2)
