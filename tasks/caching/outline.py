"""Naming a computation apart from the data that it is given, without running it."""

from typing import Any

from ...artifacts.store import Ref
from .calls import Call, find
from .futures import Future
from .keys import cache_key
from .run import Record, Run


class Outline(Run):
    """A task that depends on a placeholder is not run, and has its cache key as its digest.

    So that digest covers the code, settings and other inputs of every task that leads to it.
    Those other inputs are tasks of the `real` run.
    """

    def __init__(self, real: Run) -> None:
        super().__init__()
        self._real = real

    def placeholder(self, name: str) -> Future[Any]:
        return Future(self, f"any {name}", Ref(name))

    def submit(self, call: Call) -> Future[Any]:
        if any(future.run is self for future in find(call.arguments, Future)):
            return Future(self, call.name, self._complete(call, Record(call.name)))
        return self._real.submit(call)

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        return Ref(cache_key(call.function, call.arguments))
