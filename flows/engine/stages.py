"""`stage`, which every flow is wired with, and the run that keeps track of the stages.

A stage that lacks an input is skipped, and so are those that need its result. A parameter that
allows None gets None instead, a dict loses the entry, and `optional` marks one item of a list.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from riskweave.artifacts.outcomes import InputError, RiskweaveError, Skip
from riskweave.artifacts.store import Ref
from riskweave.flows.engine.calls import Call, Storage, find, substitute

_CURRENT: ContextVar["Run"] = ContextVar("riskweave_run")


@dataclass
class Record:
    """A stage's line in run.json. Until the stage ends, its state is waiting or running."""

    name: str
    state: str = "waiting"
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Pending:
    """A stage's result, to be passed to other stages before it exists."""

    record: Record
    future: Future[Ref]
    required: bool = True
    pieces: list["Pending"] = field(default_factory=list)


def stage(
    function: Callable[..., Any], *arguments: Any, name: str = "", heavy: bool = False
) -> Pending:
    """Schedule ``function(*arguments)``. The same call twice in a run is one stage.

    A `heavy` stage takes seconds even on small data, so it always goes to Dask.
    """
    return current_run().submit(Call(name or function.__name__, function, list(arguments), heavy))


def optional(pending: Pending) -> Pending:
    return Pending(pending.record, pending.future, required=False)


def pieces(pending: Pending, count: int) -> list[Pending]:
    """Each of the `count` results that a stage yields. They share its skip or its failure."""

    def deliver(done: Future[Ref]) -> None:
        for at, piece in enumerate(pending.pieces):
            try:
                ref = done.result()
                piece.future.set_result(ref if ref.skipped else ref.pieces[at])
            except BaseException as error:
                piece.future.set_exception(error)

    if not pending.pieces:
        pending.pieces = [Pending(pending.record, Future()) for _ in range(count)]
        pending.future.add_done_callback(deliver)
    return pending.pieces


def skipped(pending: Pending) -> str:
    """Wait for a stage, and give the reason if it was skipped."""
    return _ended(pending).result().skipped


def fetch(pending: Pending) -> Any:
    if reason := skipped(pending):
        raise InputError(reason)
    return current_run().store.get(pending.future.result())


def current_run() -> "Run":
    return _CURRENT.get()


class Memory:
    def __init__(self) -> None:
        self._values: list[Any] = []

    def put(self, value: Any) -> Ref:
        self._values.append(value)
        return Ref(str(len(self._values) - 1))

    def get(self, ref: Ref, lazy: bool = False) -> Any:
        return self._values[int(ref.digest)]


class Run:
    """Runs each stage at once, in this process, and caches nothing."""

    resumable = False

    def __init__(self, progress: Callable[[Record], None] = lambda record: None) -> None:
        self.store: Storage = Memory()
        self.failure: BaseException | None = None
        self._progress = progress
        self._stages: dict[str, Pending] = {}
        self._names: Counter[str] = Counter()
        self.keys: set[str] = set()
        self.files: set[Path] = set()

    @property
    def records(self) -> list[Record]:
        return [pending.record for pending in list(self._stages.values())]

    def notes(self) -> list[str]:
        """What the stages that have ended remarked."""
        ended = (p.future.result() for p in self._stages.values() if p.future.done())
        return list(dict.fromkeys(note for ref in ended for note in ref.notes))

    def show_table(self, title: str, rows: list[dict[str, str]]) -> None:
        """Put a table on the run's page, where there is one."""

    def finish(self) -> None:
        """Called once every stage has ended well."""

    def restart(self) -> None:
        self.failure, self._stages, self._names = None, {}, Counter()

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def submit(self, call: Call) -> Pending:
        identity = json.dumps([call.function, call.arguments], default=_identify)
        if identity not in self._stages:
            number = self._names[call.name] = self._names[call.name] + 1
            record = Record(f"{call.name} #{number}" if number > 1 else call.name)
            self.files.update(call.files())
            pending = self._stages[identity] = Pending(record, Future())
            self._schedule(lambda: self._resolve(call, pending), pending)
        return self._stages[identity]

    def settle(self) -> None:
        """Wait until every stage has ended, and raise the first failure."""
        for pending in self._stages.values():
            _ended(pending)
        if self.failure:
            raise self.failure

    def _schedule(self, work: Callable[[], None], pending: Pending) -> None:
        work()
        pending.future.result()

    def _produce(self, call: Call, record: Record, upstream: list[Record]) -> Ref:
        self._announce(record, "running")
        return call.execute(self.store)

    def _announce(self, record: Record, state: str) -> None:
        record.state = state
        self._progress(record)

    def _resolve(self, call: Call, pending: Pending) -> None:
        record, upstream = pending.record, find(call.arguments, Pending)
        try:
            for source in upstream:
                source.future.result()
            if self.failure:
                raise self.failure
        except BaseException as error:
            record.state, record.notes = "skipped", ["an earlier stage failed"]
            pending.future.set_exception(error)
            return
        started = time.perf_counter()
        try:
            try:
                ready = Call(record.name, call.function, _ready_arguments(call), call.heavy)
                ref = self._produce(ready, record, [source.record for source in upstream])
            except Skip as reason:
                ref = Ref(skipped=str(reason))
            record.seconds = record.seconds or round(time.perf_counter() - started, 3)
            record.notes = [ref.skipped] if ref.skipped else ref.notes
            record.details = ref.details
            ended = "cached" if record.state == "cached" else "completed"
            self._announce(record, "skipped" if ref.skipped else ended)
            pending.future.set_result(ref)
        except BaseException as error:
            if isinstance(error, Exception) and not isinstance(error, RiskweaveError):
                cause = error
                error = RiskweaveError(
                    f"stage {record.name} failed: {type(cause).__name__}: {cause}"
                )
                error.__cause__ = cause
            self.failure = self.failure or error
            record.state, record.notes = "failed", [str(error)]
            record.seconds = round(time.perf_counter() - started, 3)
            pending.future.set_exception(self.failure)


def _ended(pending: Pending) -> Future[Ref]:
    # In short waits: under Polars' signal handler, Ctrl-C does not interrupt an endless one.
    while not wait([pending.future], timeout=0.2).done:
        pass
    return pending.future


def _identify(value: Any) -> Any:
    return [id(value.future), value.required] if isinstance(value, Pending) else repr(value)


def _ready_arguments(call: Call) -> list[Any]:
    def reference(pending: Pending) -> Ref | None:
        if (reason := skipped(pending)) and pending.required:
            raise Skip(reason)
        return None if reason else pending.future.result()

    arguments = []
    for kind, value in call.parameters():
        if isinstance(value, Pending) and type(None) in get_args(kind):
            value = optional(value)
        elif isinstance(value, dict):
            value = {k: v for k, v in value.items() if not (isinstance(v, Pending) and skipped(v))}
        arguments.append(substitute(value, Pending, reference))
    return arguments
