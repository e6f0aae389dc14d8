"""Keeping the home folder bounded, after a run and at most once an hour. No result is touched."""

import os
import time
from contextlib import suppress

from ..artifacts import ledger
from ..artifacts.home import clear_memo, home_folder
from ..artifacts.locks import locked
from ..artifacts.store import Store
from .prune import free_store, list_runs, memo_size
from .purge import delete_own_history

_EVERY, _KEPT_SECONDS = 3600, 30 * 86400
_SPARE_BYTES, _MEMO_BYTES = 2 * 10**9, 2 * 10**9


def keep_house() -> None:
    """Does nothing while another run is under way. A failure here must not fail the run."""
    stamp, now = home_folder() / "tidied", time.time()
    with suppress(Exception), locked(home_folder(), wait=False):
        if not stamp.exists():
            return stamp.touch(mode=0o600)
        if now - stamp.stat().st_mtime < _EVERY:
            return
        stamp.touch()
        if not os.environ.get("RISKWEAVE_STORE"):  # one that the user named may be shared
            free_store(
                Store.chosen(),
                now - _KEPT_SECONDS,
                lambda needed: needed + max(needed, _SPARE_BYTES),
            )
        if memo_size() > _MEMO_BYTES:
            clear_memo()
        _shorten_ledger(now - _KEPT_SECONDS)


def _shorten_ledger(oldest: float) -> None:
    """`forget` finds datasets, folders and models by the ledger, so an entry for each one stays."""
    runs = list_runs()
    last = {
        (
            *(e["request"][name] for name in ("dataset", "out", "job")),
            e.get("trained") and e["model"],
            e.get("withdrawn"),
        ): e["id"]
        for e, _ in runs
    }
    old = [entry for entry, kept in runs if not kept and ledger.start_time(entry) < oldest]
    # In batches, since each deletion rewrites Prefect's database.
    if not any(ledger.start_time(e) < oldest - 86400 and e["keys"] for e in old):
        return
    delete_own_history(old)
    lasting = set(last.values())
    for entry in old:
        if entry["id"] in lasting or (entry.get("flow_run") and "history" not in entry):
            ledger.save(entry | {"keys": []})
        else:
            ledger.remove(entry)
