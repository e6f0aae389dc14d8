"""Reading a job's small files at once, so that a mistake is told before any server has started."""

from contextlib import suppress
from typing import Any

from ...artifacts import ledger
from ...artifacts.outcomes import InputError
from ...artifacts.remote import RemoteFile
from ...artifacts.store import Ref, Store
from ...tasks.caching.calls import Call, count_bytes, find
from ...tasks.caching.keys import cache_key
from ...tasks.caching.replay import Miss
from ...tasks.caching.run import Record, Run
from ..ingest import ingest
from .perform import Outcome, perform

_MOST_BYTES, _MOST_BYTES_IN_ALL = 20_000_000, 40_000_000
_READS_LABELS = {"run": True, "evaluate": True, "influence": True}
_READS_LABELS |= dict.fromkeys(["score", "label", "communities", "context", "coordination"], False)


class FirstLook(Run):
    """Runs only the tasks that read files which the cache does not know, and keeps nothing."""

    _bytes_read = 0

    def _produce(self, call: Call, record: Record, upstream: set[str]) -> Ref:
        if not call.files():
            raise Miss
        size, remote = count_bytes(call.files()), find(call.arguments, RemoteFile)
        quick = size <= _MOST_BYTES and self._bytes_read <= _MOST_BYTES_IN_ALL and not remote
        if quick and not Store.chosen().record(cache_key(call.function, call.arguments)):
            self._bytes_read += size
            call.execute(self.store)
        return Ref(skipped="it is read again by the run")


def check_files_first(parameters: dict[str, Any], entry: ledger.Entry) -> None:
    """A mistake fails the job as it would later. A file that is still being written is none."""
    if (job := entry["request"]["job"]) not in _READS_LABELS:
        return

    def read(dataset: str, settings: Any, **others: Any) -> Outcome:
        ingest(dataset, settings, _READS_LABELS[job])
        raise Miss

    try:
        with suppress(Miss), (look := FirstLook()).active():
            read(**parameters)
    except InputError:
        if not look.files.is_changing():
            read.__name__ = job
            with suppress(Miss):
                perform(read, parameters, FirstLook(), entry)
