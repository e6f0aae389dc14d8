"""Finding the user of each row of a large table, without holding its ids."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ..ingest.users import positions
from ..numerics.kernels import kernel
from ..numerics.prefetching import AHEAD, prefetch

_SLOTS_PER_USER = 1.6


def find_users(table: Scan, column: str, users: pl.Series) -> np.ndarray:
    """Each row's index in the distinct `users`, or -1.

    Ids are compared by their 64-bit hashes, unless two of `users` have the same one.
    """
    ids = table.lazy().select(column)
    slots = np.zeros((int(_SLOTS_PER_USER * len(users)) + 1, 2), np.uint64)
    if not _enter(users.hash().to_numpy(writable=True), slots):
        return positions(ids.collect().to_series(), users)
    chunks = ids.select(pl.col(column).hash()).collect().to_series().get_chunks()
    return np.concatenate([_look_up(chunk.to_numpy(writable=True), slots) for chunk in chunks])


def first_rows(table: Scan, users: pl.Series) -> pl.DataFrame:
    """Each user's first row of `table` without its `user_id`, or nulls if they have none.

    The table is read twice, so a query must give its rows in a fixed order.
    """
    user = find_users(table, "user_id", users)
    first = np.full(len(users) + 1, len(user), np.uint32)
    np.minimum.at(first, user, np.arange(len(user), dtype=np.uint32))
    at = pl.Series(first[:-1]).replace(len(user), None)
    return table.lazy().drop("user_id").collect().select(pl.all().gather(at))


@kernel(inline="always")
def _first_slot(key: np.uint64, slots: np.ndarray) -> int:
    return np.intp((key >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32))  # type: ignore[return-value]


@kernel(inline="always")
def _probe(keys: np.ndarray, at: int, slots: np.ndarray) -> int:
    """The slot that holds ``keys[at]``, or else the empty one where it belongs."""
    prefetch(slots, 2 * _first_slot(keys[min(at + AHEAD, len(keys) - 1)], slots))
    slot = _first_slot(keys[at], slots)
    while slots[slot, 1] and slots[slot, 0] != keys[at]:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel()
def _enter(keys: np.ndarray, slots: np.ndarray) -> bool:
    """Put each key into a slot, beside its index plus one. False if two are equal."""
    for at in range(len(keys)):
        slot = _probe(keys, at, slots)
        if slots[slot, 1]:
            return False
        slots[slot, 0], slots[slot, 1] = keys[at], at + 1
    return True


@kernel()
def _look_up(keys: np.ndarray, slots: np.ndarray) -> np.ndarray:
    found = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        found[at] = np.int64(slots[_probe(keys, at, slots), 1]) - 1
    return found
