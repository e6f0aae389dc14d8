"""Freeing the store of artifacts that no kept run needs. A saved model needs none."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from ..artifacts import ledger
from ..artifacts.home import clear_memo, clear_temporary, memo_path
from ..artifacts.outcomes import InputError
from ..artifacts.run_record import read_record
from ..artifacts.store import Store

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}


def prune(older_than: str | None, max_size: str | None, dry_run: bool) -> list[str]:
    """The least recently used go first. Given both limits, whatever exceeds either one goes."""
    if older_than is None and max_size is None:
        raise InputError("say what to free: --older-than 30d, --max-size 10GB, or both")
    oldest = time.time() - _quantity(older_than, _SECONDS, "30d") if older_than else 0
    room = _quantity(max_size, _BYTES, "10GB") if max_size else float("inf")
    with ledger.no_runs():
        freed, count, size = free_store(Store.chosen(), oldest, lambda needed: room, dry_run)
        if not dry_run and (size + memo_size() > room or memo_time() < oldest):
            clear_memo()
    verb = "would free" if dry_run else "freed"
    lines = [f"{verb} {freed / 1e6:,.1f} MB in {count:,} artifact(s); {size / 1e6:,.1f} MB stay"]
    return lines + ["the rest is needed by runs whose output folders still exist"] * (size > room)


def free_store(
    store: Store, oldest: float, room: Callable[[int], float], dry_run: bool = False
) -> tuple[int, int, int]:
    """The bytes freed, their number of artifacts, and the bytes that stay. No run may be under way.

    `room` gives the most bytes to keep, from the number that the kept runs need.
    """
    objects, results = store.listing("objects"), store.listing("results")
    digests = {key: store.digests(key) for key in results}
    used, needed = {name: written for name, (_, written) in objects.items()}, set()
    for entry, kept in list_runs():
        own = {digest for key in entry["keys"] for digest in digests.get(key, ())}
        needed |= own if kept else set()
        for digest in used.keys() & own:
            used[digest] = max(used[digest], ledger.start_time(entry))
    total = size = sum(size for size, _ in objects.values())
    most, doomed = room(sum(objects[name][0] for name in needed & objects.keys())), set()
    for name in sorted(used.keys() - needed, key=used.__getitem__):
        if used[name] < oldest or size > most or ".draft" in name:
            doomed.add(name)
            size -= objects[name][0]
    if not dry_run:
        listed = {key for entry in ledger.entries() for key in entry["keys"]}
        # The record of a skipped stage names no artifact.
        empty = [
            k
            for k, own in digests.items()
            if not own and k not in listed and results[k][1] < oldest
        ]
        store.remove("results", [*empty, *(key for key, own in digests.items() if own & doomed)])
        store.remove("objects", doomed)
        clear_temporary()
    return total - size, len(doomed), size


def memo_size() -> int:
    return memo_path().stat().st_size if memo_path().exists() else 0


def memo_time() -> float:
    return memo_path().stat().st_mtime if memo_path().exists() else 0


def list_runs() -> list[tuple[ledger.Entry, bool]]:
    """Kept are, per output folder that exists, the last run and each job's last complete one."""
    entries = ledger.entries()
    last = {
        (e["request"]["out"], e["request"]["job"] if e.get("state") == "completed" else ""): e
        for e in entries
        if e["keys"]
    }
    newest = {e["request"]["out"]: e for e in entries}
    kept = {
        entry["id"]
        for (out, job), entry in last.items()
        if read_record(Path(out)) and (job or entry is newest[out])
    }
    return [(entry, entry["id"] in kept) for entry in entries]


def _quantity(text: str, units: dict[str, int], example: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", text.strip().lower())
    if not found or (found[2] not in units and float(found[1])):
        raise InputError(f"write {text!r} like {example}, with one of {', '.join(units)}")
    return float(found[1]) * units.get(found[2], 0)
