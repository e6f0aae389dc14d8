"""The order in which stages get this machine's workers, so that their inputs fit its memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# However large a stage is, it leaves this share of the room to small ones, or cores would idle.
_FOR_SMALL = 0.2


class Turns:
    """First come, first served, among the stages that fit. `room` is in bytes of input.

    Dask would take the newest first, and leave a long stage to run alone at the end.
    """

    def __init__(self, workers: int, room: float) -> None:
        self._workers, self._room, self._changed = workers, room, threading.Condition()
        self._waiting: dict[object, float] = {}
        self._running: list[float] = []

    @contextmanager
    def take(self, size: int) -> Iterator[None]:
        ticket, share = object(), min(size / self._room, 1 - _FOR_SMALL)
        with self._changed:
            self._waiting[ticket] = share
            self._changed.wait_for(lambda: self._next() is ticket)
            self._running.append(self._waiting.pop(ticket))
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(share)
                self._changed.notify_all()

    def _next(self) -> object:
        free = 1 - sum(self._running) if len(self._running) < self._workers else -1
        return next((ticket for ticket, share in self._waiting.items() if share <= free), None)
