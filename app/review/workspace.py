"""One dataset under review: its log, its queue, and the runs that keep its model current."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...artifacts.outcomes import RiskweaveError
from ...artifacts.verdict_log import NotSaved, VerdictLog, log_among_results, log_beside
from ...flows.review import load_review
from ...tasks.ingest.logged import find_key
from .holds import Holds
from .queue import Queue
from .results import Results
from .verdicts import Verdicts

_RETRAIN_AFTER, _RETRAIN_SHARE, _LOOK_EVERY = 50, 0.25, 5


class Unavailable(RiskweaveError):
    """The results are being made anew."""


def open_log(dataset: Path, out: Path, named: str | None) -> VerdictLog:
    """The log that a setting names, or else the one beside the data, or else one in `out`."""
    fallback = log_among_results(dataset, out)
    if not named and not fallback.exists():
        with suppress(OSError, NotSaved):
            (log := VerdictLog(log_beside(dataset))).create()
            return log
    (log := VerdictLog(Path(named) if named else fallback)).create()
    return log


class Workspace:
    def __init__(self, results: Results) -> None:
        self.results, self.holds, self.problem = results, Holds(), ""
        settings = results.settings()
        self.log = open_log(results.dataset, results.out, settings.verdict_log)
        self._data_version = results.data_version(settings)
        self._queue: Queue | None = self._load()
        self._tried_at, self._stopped = -1, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def queue(self) -> Queue:
        """Results that `forget` has deleted are never shown again."""
        if not self.results.version():
            self._queue = None
        if (queue := self._queue) is None:
            raise Unavailable("The results were deleted, and are being made anew. Try again soon.")
        queue.update()
        return queue

    def close(self) -> None:
        self._stopped.set()
        if self.results.running:
            self.results.running.stop()

    def status(self) -> dict[str, Any]:
        job, queue = self.results.running, self._queue
        return {
            "version": str(queue.version) if queue else "",
            "training": bool(job and job.is_alive()),
            "stages": job.stages if job else 0,
            "problem": self.problem or (job.error if job else ""),
            "trains": self.results.job == "run",
        }

    def _load(self) -> Queue:
        results, version = self.results, self.results.version()
        direct = results.how.get("direct", False)
        settings = results.settings()
        labels = results.label_version(settings)
        data = load_review(results.dataset, results.out, settings, self.log.path, direct)
        self._label_version = labels
        verdicts = Verdicts(self.log, find_key(results.dataset, data.settings.data.pseudonymise))
        for rows in data.verdicts:
            verdicts.take_in(rows)
        return Queue(data, verdicts, version)

    def _watch(self) -> None:
        self._attempt(self._warm_up)
        while not self._stopped.wait(_LOOK_EVERY):
            self._attempt(self._keep_current)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
            self.problem = ""
        except Exception as error:  # reviewing goes on, and the page says what failed
            self.problem = str(error) or type(error).__name__

    def _warm_up(self, queue: Queue | None = None) -> None:
        """Prepare what the first verdict and the first search would otherwise wait for."""
        if queue := queue or self._queue:
            queue.rank()
            queue.learner.warm_up()
            queue.search.warm_up()
            queue.corpus.thread(0) if len(queue.corpus.posts) else None

    def _is_outdated(self, queue: Queue) -> bool:
        labels = self.results.label_version(queue.data.settings)
        return queue.version != self.results.version() or labels != self._label_version

    def _keep_current(self) -> None:
        results, queue = self.results, self._queue
        if results.running and results.running.is_alive():
            return
        if not results.exist():
            self._queue = None
            if self._tried_at != 0 or not (results.running and results.running.error):
                self._tried_at = 0
                results.make_in_background()
        elif not queue or self._is_outdated(queue):
            self._warm_up(fresh := self._load())
            fresh.sample = [
                row for row in map(fresh.corpus.find_user, _sampled(queue)) if row is not None
            ] or fresh.sample
            self._queue = fresh
        elif (now := results.data_version(queue.data.settings)) != self._data_version:
            if max(stamp for _, stamp in now) < time.time_ns() - _LOOK_EVERY * 1e9:
                self._data_version = now
                results.make_in_background()
        elif results.job == "run" and len(queue.verdicts.entries) != self._tried_at:
            due = max(_RETRAIN_AFTER, _RETRAIN_SHARE * len(queue.verdicts.decisions))
            if queue.unlearned() >= due:
                self._tried_at = len(queue.verdicts.entries)
                results.make_in_background()


def _sampled(queue: Queue | None) -> list[str]:
    return queue.corpus.users.gather(queue.sample).to_list() if queue and queue.sample else []
