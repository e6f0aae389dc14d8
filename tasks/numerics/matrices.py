"""Sparse building blocks that several subjects share."""

import numpy as np
from scipy import sparse


def count_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sparse.csr_array:
    """How often (or with what total weight) each pair occurs. Pairs with a -1 are left out."""
    known = (rows >= 0) & (columns >= 0)
    values = np.ones(known.sum(), np.float32) if weights is None else weights[known]
    pairs = rows[known].astype(np.int32), columns[known].astype(np.int32)
    return sparse.csr_array((values.astype(np.float32), pairs), shape=shape)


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
    return sparse.csr_array((matrix.data[entries], matrix.indices[entries], starts), matrix.shape)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / x, and 0 for 0: an empty row stays empty."""
    return np.divide(1, values, out=np.zeros(values.shape, np.float32), where=values > 0)


def unit_rows(values: np.ndarray) -> np.ndarray:
    return (values * reciprocal(np.linalg.norm(values, axis=1))[:, None]).astype(
        np.float32, copy=False
    )


def either_way(matrix: sparse.csr_array) -> sparse.csr_array:
    """Make a matrix symmetric, with the larger weight of the two directions."""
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
