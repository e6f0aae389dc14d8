"""Seeded orders for breaking ties.

Users are numbered by id, so whatever takes the first of several equals favours low ids.
"""

import numpy as np
from scipy import sparse

from .kernels import kernel
from .matrices import plain_parts


def largest_first(values: np.ndarray, seed: int) -> np.ndarray:
    """The indices of `values` from the largest down, with equal ones in random order."""
    shuffled = np.random.default_rng(seed).permutation(len(values))
    return shuffled[np.argsort(-values[shuffled], kind="stable")]


def shuffle_rows(matrix: sparse.csr_array, seed: int | np.random.Generator) -> sparse.csr_array:
    """The same matrix, with each row's entries stored in random order.

    SciPy may sort them again in any operation, so pass the result straight to a kernel. Blocks of
    rows that share a generator are shuffled as the whole would be.
    """
    starts, columns, values = plain_parts(matrix)
    columns, values = columns.copy(), values.copy()
    _shuffle(starts, columns, values, np.random.default_rng(seed))
    return sparse.csr_array((values, columns, matrix.indptr), shape=matrix.shape)


@kernel()
def _shuffle(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, rng: np.random.Generator
) -> None:
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1] - 1):
            other = at + int(rng.random() * (starts[row + 1] - at))
            columns[at], columns[other] = columns[other], columns[at]
            values[at], values[other] = values[other], values[at]
