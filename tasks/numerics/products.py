"""The largest entries of a sparse product, at a bounded cost per row."""

import numpy as np
from scipy import sparse

from .kernels import kernel
from .matrices import from_rows, plain_parts
from .shuffling import shuffle_rows
from .threads import map_threads

_BLOCK = 4096
# Terms that all rows together, and that one row at least, may add up.
_TOTAL_WORK, _LEAST_WORK = 400_000_000, 300
# Less than the step between two float32 values, so it only separates equal scores.
_JITTER = 2.0**-26
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def strongest_products(
    left: sparse.csr_array,
    right: sparse.csr_array,
    count: int,
    seed: int,
    damping: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
) -> sparse.csr_array:
    """Per row i, the `count` columns j other than i with the largest ``(left @ right)[i, j]``.

    For that choice, middle index x counts `damping[x]` times, and the sum is divided by
    ``sizes[i] + sizes[j]``. An entry of the result is the widest path from i to j: the largest
    ``min(left[i, x], right[x, j])``. When work runs out, the commonest x are left out, and one
    is sampled. The `seed` draws those samples and chooses among equal columns.
    """
    rows, (middles, columns) = left.shape[0], right.shape
    damping = np.ones(middles) if damping is None else damping
    sizes = np.ones(max(rows, columns)) if sizes is None else sizes
    work = max(_TOTAL_WORK // max(rows, 1), _LEAST_WORK)
    lots = np.random.default_rng(seed).integers(2**63, size=len(sizes))
    factors = (
        *plain_parts(shuffle_rows(left, seed + 1)),
        *plain_parts(shuffle_rows(right, seed + 2)),
    )
    arrays = *factors, damping.astype("f4"), sizes.astype("f4"), lots
    chosen, widths = np.zeros((rows, count), np.int32), np.zeros((rows, count), np.float32)
    block = max(_BLOCK, rows // 64)
    map_threads(
        lambda at: _choose(*arrays, at, min(at + block, rows), work, chosen, widths),
        range(0, rows, block),
    )
    found = widths > 0
    indptr = np.concatenate([[0], np.cumsum(found.sum(axis=1))])
    return from_rows(widths[found], chosen[found], indptr, (rows, columns)).sorted_indices()


def paired_products(matrix: sparse.csr_array, pairs: sparse.csr_array) -> np.ndarray:
    """``matrix[i] @ matrix[j]`` for each entry (i, j) of `pairs`, in their order."""
    products, arrays = (
        np.zeros(pairs.nnz, np.float32),
        (*plain_parts(matrix), *plain_parts(pairs)[:2]),
    )
    rows, block = pairs.shape[0], max(_BLOCK, pairs.shape[0] // 16)
    map_threads(
        lambda at: _pair(*arrays, matrix.shape[1], at, min(at + block, rows), products),
        range(0, rows, block),
    )
    return products


@kernel()
def _choose(
    starts: np.ndarray,
    middles: np.ndarray,
    values: np.ndarray,
    right_starts: np.ndarray,
    columns: np.ndarray,
    right_values: np.ndarray,
    damping: np.ndarray,
    sizes: np.ndarray,
    lots: np.ndarray,
    first: int,
    last: int,
    work: int,
    chosen: np.ndarray,
    widths: np.ndarray,
) -> None:
    found, count = np.zeros((len(sizes), 2), np.float32), chosen.shape[1]
    met = np.empty(len(sizes), np.int32)
    for row in range(first, last):
        own = middles[starts[row] : starts[row + 1]]
        left, seen = work, 0
        for at in np.argsort(right_starts[own + 1] - right_starts[own], kind="mergesort"):
            middle, value = own[at], values[starts[row] + at]
            start, end = right_starts[middle], right_starts[middle + 1]
            length = end - start
            if length > left:  # a stretch that wraps around, so that no column is favoured
                start += lots[row] % length
            read = min(length, left)
            left -= read
            for step in range(start, start + read):
                entry = step if step < end else step - length
                column, width = columns[entry], min(value, right_values[entry])
                if column != row and width > 0:
                    met[seen] = column
                    seen += found[column, 1] == 0
                    found[column, 0] += value * right_values[entry] * damping[middle]
                    found[column, 1] = max(found[column, 1], width)
        # An insertion into the few best, which most columns fail at the first comparison.
        best, kept = np.empty(count), 0
        for column in met[:seen]:
            score, width = found[column, 0] / (sizes[row] + sizes[column]), found[column, 1]
            found[column, 0] = found[column, 1] = 0
            if kept == count and score * (1 + _JITTER) < best[count - 1]:
                continue
            # Each pair draws a lot of its own. One per column would make hubs of the lucky.
            lot = np.uint64(lots[row] ^ lots[column]) * _SCRAMBLE
            score = np.float64(score) * (1 + _JITTER * lot * 2.0**-64)
            if kept < count or score > best[count - 1]:
                rank = min(kept, count - 1)
                kept = rank + 1
                while rank and best[rank - 1] < score:
                    best[rank], chosen[row, rank] = best[rank - 1], chosen[row, rank - 1]
                    widths[row, rank] = widths[row, rank - 1]
                    rank -= 1
                best[rank], chosen[row, rank], widths[row, rank] = score, column, width


@kernel()
def _pair(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    pair_starts: np.ndarray,
    partners: np.ndarray,
    width: int,
    first: int,
    last: int,
    products: np.ndarray,
) -> None:
    spread = np.zeros(width, np.float32)
    for row in range(first, last):
        for at in range(starts[row], starts[row + 1]):
            spread[columns[at]] = values[at]
        for pair in range(pair_starts[row], pair_starts[row + 1]):
            for at in range(starts[partners[pair]], starts[partners[pair] + 1]):
                products[pair] += spread[columns[at]] * values[at]
        for at in range(starts[row], starts[row + 1]):
            spread[columns[at]] = 0
