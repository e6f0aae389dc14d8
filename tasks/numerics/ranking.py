"""The few largest entries of each row, and each vector's nearest others."""

import numpy as np
from scipy import sparse

from .kernels import kernel
from .matrices import count_pairs, unit_rows
from .threads import map_threads

_MOST_COMPARED, _TREES, _BLOCK = 16_384, 3, 1024


def top_entries(matrix: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, column and value of each row's `count` largest positive entries, largest first.

    Of equal entries the one stored first wins: if columns are users, `shuffle_rows` first.
    """
    best = _select(matrix.indptr, np.asarray(matrix.data, np.float32), count)
    at = best[best >= 0]
    return np.nonzero(best >= 0)[0], matrix.indices[at], matrix.data[at]


def top_columns(values: np.ndarray, count: int) -> np.ndarray:
    """Per row of a dense matrix, the columns of its `count` largest values, in no order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def nearest_vectors(vectors: np.ndarray, count: int, seed: int) -> sparse.csr_array:
    """Each row's positive cosines with its `count` nearest other rows.

    Past 16,384 rows, only those that random cuts leave together are compared.
    """
    vectors, rng, shape = unit_rows(vectors), np.random.default_rng(seed), (len(vectors),) * 2

    def compare(pair: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
        rows, others = pair
        cosines = vectors[rows] @ vectors[others].T * (rows[:, None] != others)
        best = top_columns(cosines, count)
        values = np.take_along_axis(cosines, best, axis=1).clip(0, 1)
        return np.repeat(rows, best.shape[1]), others[best].ravel(), values.ravel()

    found = sparse.csr_array(shape, dtype=np.float32)
    for _ in range(_TREES if len(vectors) > _MOST_COMPARED else 1):
        cells = [rng.permutation(len(vectors))]  # so that the seed chooses among equal vectors
        while len(cells[0]) > _MOST_COMPARED:
            cuts = (np.argsort(vectors[c] @ (vectors[rng.choice(c, 2)].T @ [1, -1])) for c in cells)
            cells = [
                h for c, cut in zip(cells, cuts, strict=True) for h in np.array_split(c[cut], 2)
            ]
        blocks = [(c[at : at + _BLOCK], c) for c in cells for at in range(0, len(c), _BLOCK)]
        rows, columns, values = map(np.concatenate, zip(*map_threads(compare, blocks), strict=True))
        found = found.maximum(count_pairs(rows, columns, shape, values))
    rows, columns, values = top_entries(found, count)
    return count_pairs(rows, columns, shape, values)


@kernel()
def _select(indptr: np.ndarray, data: np.ndarray, count: int) -> np.ndarray:
    best = np.full((len(indptr) - 1, count), -1)
    for row in range(len(best)):
        for at in range(indptr[row], indptr[row + 1]):
            if data[at] > 0:
                for rank in range(count):
                    if best[row, rank] < 0 or data[at] > data[best[row, rank]]:
                        for lower in range(count - 1, rank, -1):
                            best[row, lower] = best[row, lower - 1]
                        best[row, rank] = at
                        break
    return best
