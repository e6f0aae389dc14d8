"""The tasks of one run, and how each ended. This base class runs them in place, with no cache."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from ...artifacts.outcomes import RiskweaveError, Skip
from ...artifacts.store import Ref, Store
from .calls import Call, Storage, find, substitute
from .futures import Future
from .read_files import ReadFiles

_CURRENT: ContextVar[Run] = ContextVar("riskweave_run")


@dataclass
class Record:
    """A stage's line in run.json. Until the stage ends, its state is waiting or running."""

    name: str
    state: str = "waiting"
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)


class StageError(RiskweaveError):
    """A task raised something that was not written for the user. That is its cause."""


Progress = Callable[[Record], None]


def in_run() -> bool:
    return _CURRENT.get(None) is not None


def current_run() -> Run:
    if (run := _CURRENT.get(None)) is None:
        raise RuntimeError("a task can be submitted only in a riskweave flow: call it instead")
    return run


class Memory:
    """A store for runs that cache nothing."""

    def __init__(self) -> None:
        self._values: list[Any] = []

    def put(self, value: Any) -> Ref:
        self._values.append(value)
        return Ref(str(len(self._values) - 1))

    def get(self, ref: Ref, lazy: bool = False) -> Any:
        return self._values[int(ref.digest)]


class Run:
    resumable = False

    def __init__(self, progress: Progress = lambda record: None) -> None:
        self.store: Storage = Memory()
        self.keys: set[str] = set()
        self._progress = progress
        self.restart()

    def restart(self) -> None:
        """Forget every task, so that the flow can submit them again."""
        self.failure: BaseException | None = None
        self.records: list[Record] = []
        self.files = ReadFiles()
        self._futures: dict[str, Future[Any]] = {}
        self._names: Counter[str] = Counter()
        self._notes: dict[str, list[str]] = {}
        self._kept: dict[str, Future[Any]] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def submit(self, call: Call) -> Future[Any]:
        if self.failure:
            raise self.failure
        identity = json.dumps([call.function, call.arguments], default=_identify)
        if identity not in self._futures:
            record = self._add_record(call.name)
            self.files.add(call.files())
            self._announce(record, "waiting")
            self._futures[identity] = Future(self, record.name, self._start(call, record))
        return self._futures[identity]

    def keep(self, key: str, future: Future[Any], claim: bool = True) -> None:
        """If this run ends well, let later ones `recall` a task's result by `key`.

        Unless the run makes a `claim` to it, the key keeps nothing from being pruned or forgotten.
        """
        self._kept[key] = future
        self.keys |= {key} if claim else set()

    def recall(self, key: str, stage: str = "") -> Future[Any] | None:
        """What an earlier run kept under `key`. With a name, it shows as a cached `stage`."""
        if key not in self._futures:
            if not (isinstance(self.store, Store) and (ref := self.store.recall(key))):
                return None
            if stage:
                self._announce(record := self._add_record(stage), "cached")
            self._futures[key] = Future(self, record.name if stage else ref.digest, ref)
        return self._futures[key]

    def wait(self, source: Any) -> Ref:
        """The reference that a started task ends with."""
        return source

    def wait_for_all(self) -> None:
        """Wait until every task has ended, and raise the first failure."""
        if self.failure:
            raise self.failure

    def notes(self) -> list[str]:
        """What the tasks that have ended remarked, in the order of their submission."""
        notes = (note for record in self.records for note in self._notes.get(record.name, []))
        return list(dict.fromkeys(notes))

    def show_table(self, title: str, rows: list[dict[str, str]]) -> None:
        """Put a table on the run's page, where there is one."""

    def finish(self) -> None:
        """Called once every task has ended well."""
        for key, future in self._kept.items():
            if isinstance(self.store, Store):
                self.store.remember(key, future.ref())

    def _add_record(self, name: str) -> Record:
        self._names[name] += 1
        number = self._names[name]
        self.records.append(record := Record(f"{name} #{number}" if number > 1 else name))
        return record

    def _start(self, call: Call, record: Record) -> Any:
        return self._complete(call, record)

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        self._announce(record, "running")
        return call.execute(self.store)

    def _announce(self, record: Record, state: str) -> None:
        record.state = state
        self._progress(record)

    def _complete(self, call: Call, record: Record) -> Ref:
        """Skip or produce a call whose inputs have all ended, and record the outcome."""
        started, upstream = time.perf_counter(), {f.task for f in find(call.arguments, Future)}
        try:
            ref = self._produce(_with_refs(call, record.name), record, upstream)
        except Skip as reason:
            ref = Ref(skipped=str(reason))
        except Exception as error:
            record.state, record.seconds = "failed", round(time.perf_counter() - started, 3)
            if isinstance(error, RiskweaveError):
                record.notes = [str(error)]
                raise
            record.notes = [f"stage {record.name} failed: {type(error).__name__}: {error}"]
            raise StageError(record.notes[0]) from error
        record.seconds = record.seconds or round(time.perf_counter() - started, 3)
        record.notes, record.details = [ref.skipped] if ref.skipped else ref.notes, ref.details
        self._notes[record.name] = ref.notes
        ended = "cached" if record.state == "cached" else "completed"
        self._announce(record, "skipped" if ref.skipped else ended)
        return ref


def _identify(value: Any) -> Any:
    return [value.task, value.piece, value.required] if isinstance(value, Future) else repr(value)


def _with_refs(call: Call, name: str) -> Call:
    """The call with a reference for each future. Raises Skip if it lacks a required input."""

    def reference(future: Future[Any]) -> Ref | None:
        if (ref := future.ref()).skipped and future.required:
            raise Skip(ref.skipped)
        return None if ref.skipped else ref

    arguments = []
    for kind, value in call.parameters():
        if isinstance(value, Future) and type(None) in get_args(kind):
            value = value.optional()
        elif isinstance(value, dict):
            value = {k: v for k, v in value.items() if not (isinstance(v, Future) and v.skipped())}
        arguments.append(substitute(value, Future, reference))
    return replace(call, name=name, arguments=arguments)
