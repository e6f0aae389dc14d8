"""Giving and undoing verdicts. Each is on the disk before anything else knows of it."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from secrets import token_hex

import polars as pl

from ...artifacts.decisions import Decision, Subject
from ...artifacts.verdict_log import Entry, VerdictLog
from ...tasks.ingest.forgotten import Forgotten
from ...tasks.ingest.logged import hide_entry

_NOTHING = Decision()


def hash_post(post_id: str) -> bytes:
    return hashlib.blake2b(post_id.encode(), digest_size=8).digest()


class Verdicts:
    """A log's decisions, kept up with what this and other processes append."""

    def __init__(self, log: VerdictLog, key: Forgotten | None) -> None:
        """With a `key`, entries from before the data had pseudonyms get them too."""
        self.log, self.key, self.lock = log, key, threading.RLock()
        self._as_logged: dict[int, Entry] = {}
        self.entries: list[Entry] = []
        self.decisions: dict[Subject, Decision] = {}
        self.catch_up()

    def of(self, user: str, post: str = "") -> Decision:
        return self.decisions.get((user, post), _NOTHING)

    def catch_up(self) -> None:
        with self.lock:
            for logged in self.log.read(after=self.entries[-1].id if self.entries else 0):
                self._as_logged[logged.id], entry = logged, hide_entry(logged, self.key)
                self.decisions.setdefault((entry.user_id, entry.post_id), Decision()).add(entry)
                self.entries.append(entry)

    def give(self, entries: Iterable[Entry]) -> str:
        """Write the entries as one batch, and return its name."""
        with self.lock:
            self.catch_up()
            batch, now = token_hex(8), datetime.now(UTC)
            stamped = [
                replace(e, batch=batch, time=e.time or self._after_all(e, now)) for e in entries
            ]
            if stamped:
                self.log.append(stamped)
                self.catch_up()
            return batch

    def undo(self, reviewer: str, chosen: Callable[[], Iterable[Entry]]) -> list[Entry]:
        """Undo those of the `chosen` entries that are the reviewer's own, or from a file."""
        with self.lock:
            self.catch_up()
            own = [entry for entry in chosen() if self.may_undo(reviewer, entry)]
            self.give(_undoing(self._as_logged[entry.id], reviewer) for entry in own)
            return own

    def may_undo(self, reviewer: str, entry: Entry) -> bool:
        standing = entry.id not in self.of(entry.user_id, entry.post_id).undone
        return (
            standing
            and entry.action != "undo"
            and (entry.reviewer == reviewer or entry.source == "file")
        )

    def last_of(self, reviewer: str, subject: Subject) -> list[Entry]:
        return [e for e in self.of(*subject).standing() if self.may_undo(reviewer, e)][-1:]

    def take_in(self, rows: pl.DataFrame) -> None:
        """Add a verdict file's rows, as far as the log has no entry for that user and time."""
        listed = [
            (u, y, _spell(t))
            for u, y, t in rows["user_id", "label", "reviewed_at"]
            .unique()
            .sort("reviewed_at", "user_id")
            .rows()
        ]

        def logged(user: str, time: str) -> list[Entry]:
            return [entry for entry in self.of(user).history if entry.label and entry.time == time]

        with self.lock:
            self.give(
                Entry(time, "", "verdict", user, label="risky" if risky else "safe", source="file")
                for user, risky, time in listed
                if risky is not None and not logged(user, time)
            )
            withdrawn = (
                e for user, risky, time in listed if risky is None for e in logged(user, time)
            )
            self.undo("", lambda: withdrawn)

    def _after_all(self, entry: Entry, now: datetime) -> str:
        """The newest verdict wins, whatever clock dated an earlier one."""
        times = (e.time for e in self.of(entry.user_id, entry.post_id).history)
        later = (datetime.fromisoformat(time) + timedelta(microseconds=1) for time in times)
        return _spell(max([now, *later]))


def _undoing(entry: Entry, reviewer: str) -> Entry:
    return Entry("", reviewer, "undo", entry.user_id, entry.post_id, undoes=entry.id)


def _spell(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds")
