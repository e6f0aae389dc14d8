"""Finding ids among millions of others.

Polars' joins compare texts that lie all over the memory. These functions search the texts' hashes
instead, several times faster. `positions` then checks each match.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ..numerics.kernels import kernel
from ..numerics.prefetching import AHEAD, prefetch

_BLOCK, _GLANCE, _SLOTS_PER_ID = 1 << 17, 1000, 1.6


def positions(ids: pl.Series, known: pl.Series) -> np.ndarray:
    """Each id's index in `known`, or -1."""
    found = np.full(len(ids), -1, np.int32)
    if len(ids) and len(known):
        table = _HashTable(known)
        for start in range(0, len(ids), _BLOCK):
            block = ids.slice(start, _BLOCK).cast(known.dtype)
            found[start : start + _BLOCK] = _once_per_run(table.find, block)
    return found


def find_users(table: Scan, column: str, users: pl.Series) -> np.ndarray:
    """`positions` of a large table's users, by their 64-bit hashes alone where those differ."""
    ids, known = table.lazy().select(column), _HashTable(users)
    if known.has_collisions:
        return positions(ids.collect().to_series(), users)
    chunks = ids.select(pl.col(column).hash()).collect().to_series().get_chunks()
    return np.concatenate([_look_up(c.to_numpy(writable=True), known.slots, 0) for c in chunks])


def first_rows(table: Scan, users: pl.Series) -> pl.DataFrame:
    """Each user's first row of `table` without its `user_id`, or nulls if they have none.

    The table is read twice, so a query must give its rows in a fixed order.
    """
    user = find_users(table, "user_id", users)
    first = np.full(len(users) + 1, len(user), np.uint32)
    np.minimum.at(first, user, np.arange(len(user), dtype=np.uint32))
    at = pl.Series(first[:-1]).replace(len(user), None)
    return table.lazy().drop("user_id").collect().select(pl.all().gather(at))


class Numbering:
    """Numbers ids in the order in which they first come."""

    def __init__(self) -> None:
        self.ids = pl.Series(dtype=pl.String)

    def add(self, ids: pl.Series) -> np.ndarray:
        """Each id's index in `self.ids`, or -1 for a null."""
        return _once_per_run(self._add, ids)

    def _add(self, ids: pl.Series) -> np.ndarray:
        numbers, given = positions(ids, self.ids), ids.is_not_null().to_numpy()
        while (is_new := (numbers < 0) & given).any():  # repeats only if ids share a hash
            new = ids if is_new.all() else ids.filter(is_new)
            # A copy, which does not keep the whole column's text in memory.
            firsts = new.gather(pl.Series(_hash(new)).arg_unique()) + ""
            at = positions(new, firsts)
            numbers[is_new] = np.where(at < 0, -1, at + len(self.ids))
            self.ids = pl.concat([self.ids, firsts], rechunk=True)
        return numbers


def distinct(columns: Iterable[pl.Series]) -> pl.Series:
    """The ids that occur in any of the columns."""
    numbering = Numbering()
    for ids in columns:
        numbering.add(ids)
        del ids
    return numbering.ids


def _hash(ids: pl.Series) -> np.ndarray:
    return ids.hash().to_numpy(writable=True)


def _once_per_run(find: Callable[[pl.Series], np.ndarray], ids: pl.Series) -> np.ndarray:
    """Call `find`. If the ids begin in runs, as a sorted column's do, give it one id of each."""
    if 2 * len(ids.head(_GLANCE).rle()) >= min(len(ids), _GLANCE):
        return find(ids)
    starts = (ids != ids.shift()).fill_null(True)
    lengths = np.diff(starts.arg_true().to_numpy(), append=len(ids))
    return np.repeat(find(ids.filter(starts)), lengths)


class _HashTable:
    """The ids' hashes, each beside its index plus one, in the first free slot from its own on."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids.rechunk()
        self.slots = np.zeros((int(_SLOTS_PER_ID * len(ids)) + 1, 2), np.uint64)
        self.has_collisions = _enter(_hash(ids), self.slots)

    def find(self, ids: pl.Series) -> np.ndarray:
        hashes, rows = _hash(ids), np.arange(len(ids))
        found = _look_up(hashes, self.slots, skip := 0)
        while len(rows := rows[found[rows] >= 0]):  # repeats only if ids share a hash
            asked = ids if len(rows) == len(ids) else ids.gather(rows)
            rows = rows[(self._ids.gather(found[rows]) != asked).fill_null(True).to_numpy()]
            found[rows] = _look_up(hashes[rows], self.slots, skip := skip + 1)
        return found


@kernel(inline="always")
def _first_slot(key: np.uint64, slots: np.ndarray) -> Any:
    return np.intp((key >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32))


@kernel(inline="always")
def _probe(keys: np.ndarray, at: int, slots: np.ndarray, skip: int) -> tuple[int, int]:
    """Search for ``keys[at]`` by linear probing, and pass over its first `skip` matches.

    Returns the slot of the next match, or else the first free one, and the number of matches met.
    """
    prefetch(slots, 2 * _first_slot(keys[min(at + AHEAD, len(keys) - 1)], slots))
    slot, met = _first_slot(keys[at], slots), 0
    while slots[slot, 1]:
        met += slots[slot, 0] == keys[at]
        if met > skip:
            break
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot, met


@kernel()
def _enter(keys: np.ndarray, slots: np.ndarray) -> bool:
    """Give each key a slot, and say whether any two are equal."""
    equal = 0
    for at in range(len(keys)):
        slot, met = _probe(keys, at, slots, len(keys))
        slots[slot, 0], slots[slot, 1], equal = keys[at], at + 1, equal + met
    return equal > 0


@kernel()
def _look_up(keys: np.ndarray, slots: np.ndarray, skip: int) -> np.ndarray:
    found = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        found[at] = np.int64(slots[_probe(keys, at, slots, skip)[0], 1]) - 1
    return found
