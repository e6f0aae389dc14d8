"""Runs on the cache alone. If one gets through, no server or cluster is needed."""

from ...artifacts.store import Ref, Store
from .calls import Call
from .compute import compute
from .keys import cache_key
from .run import Record, Run


class Miss(BaseException):
    """Not a failure, so it passes through a job without leaving a record."""


class Replay(Run):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store: Store = store

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        self.keys.add(key := cache_key(call.function, call.arguments))
        if (ref := self.store.recall(key)) is None:
            raise Miss
        record.state = "cached"
        return ref


class ReadThrough(Replay):
    """Computes in this process the few results that the cache lacks."""

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        return compute(call, cache_key(call.function, call.arguments), self.store)[0]
