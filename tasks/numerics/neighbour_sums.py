"""Sums over each row's neighbours, as fast per edge when the graph outgrows the CPU's cache."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .kernels import kernel
from .matrices import plain_parts
from .prefetching import AHEAD, prefetch, prefetch_neighbour
from .threads import map_threads

_BLOCK = 32_768


def gather_sums(graph: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """``graph @ x``, in single precision."""
    sums = np.zeros((graph.shape[0], x.shape[1]), np.float32)
    by_rows(_add_up, graph, np.ascontiguousarray(x, np.float32), sums)
    return sums


def by_rows(compute: Callable[..., None], graph: sparse.csr_array, *arrays: np.ndarray) -> None:
    """Call ``compute(first, last, indptr, indices, data, *arrays)`` on blocks of rows."""
    rows, parts = graph.shape[0], plain_parts(graph)
    block = max(_BLOCK, rows // 16)
    map_threads(
        lambda at: compute(at, min(at + block, rows), *parts, *arrays), range(0, rows, block)
    )


@kernel()
def _add_up(
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    x: np.ndarray,
    sums: np.ndarray,
) -> None:
    ahead, final = np.uint64(2 * AHEAD), np.uint64(len(indices) - 1)
    for row in range(first, last):
        if x.shape[1] == 2:  # two sums stay in registers, where a loop over columns is slow
            left = right = np.float32(0)
            for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                prefetch(x, 2 * indices[np.minimum(at + ahead, final)])
                left += data[at] * x[np.uint32(indices[at]), 0]
                right += data[at] * x[np.uint32(indices[at]), 1]
            sums[row, 0], sums[row, 1] = left, right
            continue
        for edge in range(indptr[row], indptr[row + 1]):
            for column in range(0, x.shape[1] + 15, 16):  # each cache line of the row
                prefetch_neighbour(x, indices, edge, min(column, x.shape[1] - 1))
            other, weight = np.uint32(indices[edge]), data[edge]
            for column in range(x.shape[1]):
                sums[np.uint32(row), column] += weight * x[other, column]
