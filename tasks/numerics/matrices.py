"""Sparse building blocks that several subjects share.

A user's index always fits 32 bits, but an entry's offset may not. SciPy stores both in one type,
so a matrix is 32-bit up to 2^31 entries and 64-bit beyond. Only `from_rows` chooses between them.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from .kernels import kernel
from .prefetching import AHEAD, prefetch

_BLOCK_ENTRIES = 1 << 20


def from_rows(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Make a matrix from its parts, with the narrowest indices that hold all its entries."""
    kind = sparse.get_index_dtype(maxval=max(len(values), *shape))
    return sparse.csr_array((values, np.asarray(columns, kind), np.asarray(starts, kind)), shape)


def split_rows(matrix: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Cut a matrix into blocks of whole rows, so that arrays with a value per entry stay small."""
    goals = np.arange(_BLOCK_ENTRIES, matrix.nnz, _BLOCK_ENTRIES, dtype=matrix.indptr.dtype)
    cuts = np.unique([*np.searchsorted(matrix.indptr, goals).tolist(), matrix.shape[0]])
    for first, last in pairwise([0, *cuts.tolist()]):
        starts = matrix.indptr[first : last + 1]
        entries, shape = slice(starts[0], starts[-1]), (last - first, matrix.shape[1])
        parts = matrix.data[entries], matrix.indices[entries], starts - starts[0]
        yield slice(first, last), from_rows(*parts, shape)


def count_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sparse.csr_array:
    """How often (or with what total weight) each pair occurs. Pairs with a -1 are left out."""
    values = np.ones(len(rows), np.float32) if weights is None else np.asarray(weights, np.float32)
    rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    if not (known := (rows >= 0) & (columns >= 0)).all():
        rows, columns, values = rows[known], columns[known], values[known]
    return sparse.csr_array((values, (rows, columns)), shape=shape)


def label_components(one: np.ndarray, other: np.ndarray, size: int) -> np.ndarray:
    """Number the connected groups of `size` items, of which each `one` is tied to its `other`."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(count_pairs(one, other, (size, size)), directed=False)[1]


def membership(group: np.ndarray, groups: int) -> sparse.csr_array:
    """Groups x items, so that ``membership(...) @ x`` sums x over each group."""
    return count_pairs(group, np.arange(len(group)), (groups, len(group)))


def binary(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    factors = np.repeat(factors.astype(matrix.dtype), np.diff(matrix.indptr))
    return with_values(matrix, matrix.data * factors)


def keep_rows(matrix: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """The same shape, with every row that is not `kept` empty."""
    entries = np.repeat(kept, lengths := np.diff(matrix.indptr))
    starts = np.append(0, np.cumsum(lengths * kept))
    return from_rows(matrix.data[entries], matrix.indices[entries], starts, matrix.shape)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / x, and 0 for 0: an empty row stays empty."""
    return np.divide(1, values, out=np.zeros(values.shape, np.float32), where=values > 0)


def unit_rows(values: np.ndarray) -> np.ndarray:
    return (values * reciprocal(np.linalg.norm(values, axis=1))[:, None]).astype(
        np.float32, copy=False
    )


def either_way(matrix: sparse.csr_array) -> sparse.csr_array:
    """Make a matrix symmetric, with the larger weight of the two directions.

    One that is so already is returned as it is.
    """
    if matrix.dtype == np.float32 and _is_symmetric(*plain_parts(matrix)):
        return matrix
    return matrix.maximum(matrix.T).tocsr()


def entry_rows(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def signed_log(values: np.ndarray) -> np.ndarray:
    """sign(x) log(1 + |x|), which shortens heavy tails and needs no statistics from any user."""
    return (np.sign(values) * np.log1p(np.abs(values))).astype(np.float32)


def drop_empty_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """The columns in use, and the matrix of those alone."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    indices = (np.cumsum(used, dtype=np.int32) - 1)[matrix.indices]
    narrow = sparse.csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], used.sum()))
    return np.flatnonzero(used).astype(np.int32), narrow


def plain_parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row starts, columns and values in one set of types, so that each kernel compiles once."""
    return (
        np.asarray(matrix.indptr, np.int64),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, np.float32),
    )


@kernel()
def _is_symmetric(starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> bool:
    """Check for symmetry, with sorted rows and no stored zero.

    Each entry from the diagonal on must be mirrored by the next unmatched one of its column's row.
    """
    unmatched, final = starts.copy(), len(columns) - 1
    for row in range(len(starts) - 1):
        least = row
        for at in range(unmatched[row], starts[row + 1]):
            prefetch(unmatched, columns[min(at + 2 * AHEAD, final)])
            soon = columns[min(at + AHEAD, final)]
            prefetch(starts, soon + 1)
            prefetch(columns, unmatched[soon])
            prefetch(values, unmatched[soon])
            other = columns[at]
            back = unmatched[other]
            if other < least or back == starts[other + 1] or columns[back] != row:
                return False
            if values[back] != values[at] or values[at] == 0:
                return False
            unmatched[other], least = back + 1, other + 1
    return True
