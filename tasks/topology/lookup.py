"""Finding the user of each row of a large table, without holding its ids."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ..ingest.users import positions
from ..numerics.kernels import kernel
from ..numerics.neighbour_sums import AHEAD, prefetch

_SLOTS_PER_USER = 1.6


def find_users(table: Scan, column: str, users: pl.Series) -> np.ndarray:
    """Each row's index in `users`, who must include everyone that `column` names.

    Ids are compared by their 64-bit hashes, unless two users have the same one.
    """
    ids = table.lazy().select(column)
    slots = np.zeros((int(_SLOTS_PER_USER * len(users)) + 1, 2), np.uint64)
    if not _enter(users.hash().to_numpy(writable=True), slots):
        return positions(ids.collect().to_series(), users)
    chunks = ids.select(pl.col(column).hash()).collect().to_series().get_chunks()
    return np.concatenate([_look_up(chunk.to_numpy(writable=True), slots) for chunk in chunks])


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
