"""Users as points, from the leading eigenvectors of a graph's regularised, normalised adjacency."""

import numpy as np
from scipy import sparse

from ..caching import cached_task
from ..numerics.matrices import either_way, scale_rows, with_values
from ..numerics.threads import map_threads

_MOST_SIZE, _LEAST_SIZE, _MOST_VALUES = 320, 32, 16_000_000
_ROUNDS, _DEGREE, _STRIP = 4, 6, 32


@cached_task
def embed_graph(graph: sparse.csr_array, seed: int) -> list[np.ndarray]:
    """The leading eigenvalues and eigenvectors, by Chebyshev-filtered subspace iteration.

    Unlike that of Lanczos, its cost does not depend on the spectrum.
    """
    graph = either_way(graph)
    users, degree = graph.shape[0], graph.sum(axis=1)
    # Without the added degree, the leading vectors would each mark some dangling twig.
    damping = (degree + graph.data.mean() * np.sqrt(graph.nnz / users)) ** -0.5
    walk = scale_rows(
        with_values(graph, (graph.data * damping[graph.indices]).astype("f4")), damping
    )
    size = min(int(np.clip(_MOST_VALUES // users, _LEAST_SIZE, _MOST_SIZE)), users)
    basis = np.random.default_rng(seed).standard_normal((users, size), np.float32)

    def amplify(at: int) -> np.ndarray:
        """Keeps eigenvalues from -1 to 0 small, and raises the others steeply."""
        before = np.ascontiguousarray(basis[:, at : at + _STRIP])
        now = 2 * (walk @ before) + before
        for _ in range(_DEGREE - 1):
            before, now = now, 4 * (walk @ now) + 2 * now - before
        return now

    for _ in range(_ROUNDS):
        raised = np.hstack(map_threads(amplify, range(0, size, _STRIP)), dtype=float)
        lengths, turn = np.linalg.eigh(raised.T @ raised)
        basis = (raised @ (turn / np.sqrt(np.maximum(lengths, lengths[-1] * 1e-14)))).astype("f4")
    values, turn = np.linalg.eigh(basis.T @ (walk @ basis))
    return [np.maximum(values / values[-1], 0), basis @ turn * (degree > 0)[:, None]]
