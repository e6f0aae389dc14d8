"""Which reviewer has which account or post open, so that no two are given the same."""

import threading
import time
from dataclasses import dataclass

from ...artifacts.decisions import Subject

_SECONDS = 120
"""An open page renews its hold much more often."""


@dataclass
class Hold:
    subject: Subject
    from_queue: bool
    until: float


class Holds:
    def __init__(self) -> None:
        self._held: dict[str, Hold] = {}
        self._lock = threading.Lock()

    def take(self, reviewer: str, subject: Subject, from_queue: bool) -> str:
        """Hold `subject` in place of the reviewer's last one, or else say who has it."""
        with self._lock:
            if other := self.of_others(reviewer).get(subject):
                return other
            from_queue = from_queue or self.came_from_queue(reviewer, subject)
            self._held[reviewer] = Hold(subject, from_queue, time.monotonic() + _SECONDS)
            return ""

    def release(self, reviewer: str) -> None:
        self._held.pop(reviewer, None)

    def renew(self, reviewer: str) -> None:
        with self._lock:
            if (hold := self._held.get(reviewer)) and hold.subject not in self.of_others(reviewer):
                hold.until = time.monotonic() + _SECONDS

    def came_from_queue(self, reviewer: str, subject: Subject) -> bool:
        hold = self._held.get(reviewer)
        return bool(hold and hold.subject == subject and hold.from_queue)

    def of_others(self, reviewer: str) -> dict[Subject, str]:
        now, held = time.monotonic(), list(self._held.items())
        return {hold.subject: name for name, hold in held if name != reviewer and hold.until > now}
