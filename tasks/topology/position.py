"""Where in the network each user sits. Unlike their surroundings, this holds for one graph only."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...artifacts.data import Vectors
from ..caching import cached_task
from ..numerics.matrices import entry_rows, reciprocal, unit_rows, with_values
from ..numerics.neighbour_sums import gather_sums

_SIZE, _ROUNDS = 32, 4


@cached_task
def find_positions(graph: sparse.csr_array, seed: int, starts: list[int]) -> Iterator[Vectors]:
    """A rough spectral embedding: random vectors, smoothed over the graph a few times.

    Yields a block of users from each of `starts` on.
    """
    damping = reciprocal(np.sqrt(np.diff(graph.indptr)))
    damped = with_values(graph, damping[entry_rows(graph)] * damping[graph.indices])
    position = np.random.default_rng(seed).standard_normal((len(damping), _SIZE), np.float32)
    for _ in range(_ROUNDS):
        position = gather_sums(damped, position)
        position = _orthonormalise(position)
    blocks = np.split(position, starts[1:]), np.split(damping > 0, starts[1:])
    for block, present in zip(*blocks, strict=True):
        yield Vectors(unit_rows(block).astype(np.float16), present)


def _orthonormalise(x: np.ndarray) -> np.ndarray:
    """The Q of a QR decomposition, by Cholesky's method, which is far faster on a tall matrix."""
    gram = (x.T @ x).astype(np.float64)
    gram += np.eye(len(gram)) * 1e-6 * gram.trace()  # a small graph has fewer dimensions
    return x @ np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
