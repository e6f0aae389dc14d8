"""Computing one task into the store, in the command's own process or on a Dask worker."""

import time
from pathlib import Path

from ...artifacts.outcomes import InputError
from ...artifacts.remote import RemoteFile
from ...artifacts.store import Ref, Store
from ...artifacts.verdict_log import LogVersion, VerdictLog
from ..numerics.memory import return_memory
from .calls import Call, find, substitute
from .keys import cache_key


def compute(call: Call, key: str, store: Store, forced: bool = False) -> tuple[Ref, float]:
    """Execute the call and store its result under `key`. Also returns the seconds that it took."""
    # Looked up here too: when a worker dies, Dask runs its finished tasks again.
    if not forced and (ref := store.recall(key)):
        return ref, 0.0
    started = time.perf_counter()
    ref = call.execute(store)
    return_memory()
    # Otherwise this key would lead to what other content or other code gave.
    if not _matches(call, key):
        raise InputError(
            f"a file changed while {call.name} was reading it: run again"
            if call.files()
            else f"the worker that ran {call.name} has other versions of riskweave or its libraries"
        )
    store.remember(key, ref, bool(call.files()))
    return ref, max(round(time.perf_counter() - started, 3), 0.001)


def compute_on_worker(call: Call, key: str, store: Store, forced: bool) -> tuple[Ref, float] | None:
    """As `compute`, but None if this machine lacks the call's files, or has others there."""
    logs = find(call.arguments, LogVersion)
    if call.files() and not (_matches(call, key) and all(map(_has_log, logs))):
        return None
    return compute(call, key, store, forced)


def _has_log(log: LogVersion) -> bool:
    return Path(log.path).is_file() and VerdictLog(Path(log.path)).version(log.last) == log


def _matches(call: Call, key: str) -> bool:
    """Whether the files and the code, as this process sees them now, are those behind `key`."""
    try:
        arguments = substitute(call.arguments, RemoteFile, RemoteFile.refreshed)
        return cache_key(call.function, arguments) == key
    except OSError, InputError:
        return False
