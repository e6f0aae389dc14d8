"""Finding ids among millions of others.

Polars' joins compare texts that lie all over the memory. These functions search the texts' hashes
instead, several times faster, and then check each match, so that no result rests on a hash.
"""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

_BLOCK, _GLANCE = 1 << 17, 1000


def positions(ids: pl.Series, known: pl.Series) -> np.ndarray:
    """Each id's index in `known`, or -1."""
    found = np.full(len(ids), -1, np.int32)
    if len(ids) and len(known):
        table = _HashTable(known)
        for start in range(0, len(ids), _BLOCK):
            block = ids.slice(start, _BLOCK).cast(known.dtype)
            found[start : start + _BLOCK] = _once_per_run(table.find, block)
    return found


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
    return ids.hash().to_numpy()


def _once_per_run(find: Callable[[pl.Series], np.ndarray], ids: pl.Series) -> np.ndarray:
    """Call `find`. If the ids begin in runs, as a sorted column's do, give it one id of each."""
    if 2 * len(ids.head(_GLANCE).rle()) >= min(len(ids), _GLANCE):
        return find(ids)
    starts = (ids != ids.shift()).fill_null(True)
    lengths = np.diff(starts.arg_true().to_numpy(), append=len(ids))
    return np.repeat(find(ids.filter(starts)), lengths)


class _HashTable:
    """The ids' sorted hashes, and where those with each value of the leading bits begin."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids, hashes, bits = ids.rechunk(), _hash(ids), len(ids).bit_length()
        self._order, self._shift = np.argsort(hashes).astype(np.int32), 64 - bits
        self._hashes = np.append(hashes[self._order], np.uint64(2**64 - 1))
        counts = np.bincount(self._bucket(self._hashes), minlength=1 << bits)
        self._starts = (counts.cumsum() - counts).astype(np.int32)

    def find(self, ids: pl.Series) -> np.ndarray:
        found, hashes = np.full(len(ids), -1, np.int32), _hash(ids)
        rows, slots = np.arange(len(ids)), self._first_slots(hashes)
        while True:  # repeats only if ids share a hash
            likely = (self._hashes[slots] == hashes[rows]) & (slots < len(self._ids))
            rows, slots = rows[likely], slots[likely]
            if not len(rows):
                return found
            at, asked = self._order[slots], ids if len(rows) == len(ids) else ids.gather(rows)
            wrong = (self._ids.gather(at) != asked).fill_null(True).to_numpy()
            found[rows] = np.where(wrong, -1, at)
            rows, slots = rows[wrong], slots[wrong] + 1

    def _first_slots(self, hashes: np.ndarray) -> np.ndarray:
        """For each hash, the first slot that holds no smaller one."""
        slots = self._starts[self._bucket(hashes)].astype(np.intp)
        rows = np.flatnonzero(self._hashes[slots] < hashes)
        while len(rows):
            slots[rows] += 1
            rows = rows[self._hashes[slots[rows]] < hashes[rows]]
        return slots

    def _bucket(self, hashes: np.ndarray) -> np.ndarray:
        return (hashes >> self._shift).view(np.int64)
