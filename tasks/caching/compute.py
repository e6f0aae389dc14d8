"""Computing one task into the store, in the command's own process or on a Dask worker."""

import time

from ...artifacts.outcomes import InputError
from ...artifacts.store import Ref, Store
from ..numerics.memory import return_memory
from .calls import Call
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
    if cache_key(call.function, call.arguments) != key:
        raise InputError(
            f"a file changed while {call.name} was reading it: run again"
            if call.files()
            else f"the worker that ran {call.name} has other versions of riskweave or its libraries"
        )
    store.remember(key, ref, bool(call.files()))
    return ref, max(round(time.perf_counter() - started, 3), 0.001)
