"""Means over, samples of and walks through a graph's neighbours, without listing user pairs."""

import numpy as np

from ...artifacts.data import Graph
from ..numerics.kernels import kernel
from ..numerics.matrices import entry_rows, membership, plain_parts, reciprocal, split_rows


class Neighbourhoods:
    def __init__(self, graph: Graph) -> None:
        weights, self._group = graph.weights, graph.group
        self._weights = weights
        self._members = membership(graph.group, weights.shape[0])
        self._own = np.where(graph.group >= 0, weights.diagonal()[graph.group], 0)
        # An entry's mass is its weight times the number of other users it leads to.
        mass, sizes = np.zeros(weights.nnz + 1), np.diff(self._members.indptr)
        for rows, block in split_rows(weights):
            others = sizes[block.indices] - (entry_rows(block) + rows.start == block.indices)
            first, last = weights.indptr[[rows.start, rows.stop]].tolist()
            mass[first + 1 : last + 1] = block.data * others
        mass.cumsum(out=mass)
        self.strength = np.where(graph.group >= 0, np.diff(mass[weights.indptr])[graph.group], 0)
        """Each user's total edge weight."""
        self.present = self.strength > 0
        parts = *plain_parts(weights)[:2], *plain_parts(self._members)[:2]
        self._arrays = mass, *parts, np.asarray(graph.group, np.int32)

    def total(self, x: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The weighted sum of `x` (users x d) over the neighbours of `rows`, or of everyone."""
        sums = self._members @ x
        if rows is None:
            return self._members.T @ (self._weights @ sums) - self._own[:, None] * x
        groups, index = np.unique(self._group[rows], return_inverse=True)
        near = (self._weights[groups] @ sums)[index] - self._own[rows, None] * x[rows]
        return near * self.present[rows, None]

    def mean(self, x: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """As `total`, but the weighted mean; 0 for a user without neighbours."""
        strength = self.strength if rows is None else self.strength[rows]
        return self.total(x, rows) * reciprocal(strength)[:, None]

    def sample(self, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` neighbours of each of `rows`, which must be `present`, drawn by weight."""
        return _sample(self._arrays, rows.astype(np.int64), count, rng)

    def walk(
        self, starts: np.ndarray, length: int, p: float, q: float, rng: np.random.Generator
    ) -> np.ndarray:
        """One Node2Vec walk from each of `starts`, which must be `present`."""
        return _walk(self._arrays, starts.astype(np.int64), length, p, q, rng)


Arrays = tuple[np.ndarray, ...]


@kernel()
def _draw(arrays: Arrays, user: int, quantile: float, rng: np.random.Generator) -> int:
    mass, indptr, indices, first, members, group = arrays
    start, end = indptr[group[user]], indptr[group[user] + 1]
    goal = mass[start] + quantile * (mass[end] - mass[start])
    goal = min(goal, np.nextafter(mass[end], 0.0))
    chosen = indices[start + np.searchsorted(mass[start + 1 : end + 1], goal, side="right")]
    size = first[chosen + 1] - first[chosen]
    own = chosen == group[user]
    other = members[first[chosen] + int(rng.random() * (size - own))]
    return members[first[chosen] + size - 1] if other == user else other


@kernel()
def _sample(arrays: Arrays, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    # Evenly spaced quantiles cover a small neighbourhood almost exactly, unlike free draws.
    drawn = np.empty((len(rows), count), np.int64)
    for at, user in enumerate(rows):
        offset = rng.random()
        for step in range(count):
            drawn[at, step] = _draw(arrays, user, (step + offset) / count, rng)
    return drawn


@kernel()
def _walk(
    arrays: Arrays, starts: np.ndarray, length: int, p: float, q: float, rng: np.random.Generator
) -> np.ndarray:
    _, indptr, indices, _, _, group = arrays
    walks = np.empty((len(starts), length), np.int64)
    ceiling = max(1 / p, 1.0, 1 / q)
    for at, start in enumerate(starts):
        walks[at, 0] = start
        walks[at, 1] = _draw(arrays, start, rng.random(), rng)
        for step in range(2, length):
            previous = walks[at, step - 2]
            near = indices[indptr[group[previous]] : indptr[group[previous] + 1]]
            # Rejection sampling needs no table per edge.
            while True:
                user = _draw(arrays, walks[at, step - 1], rng.random(), rng)
                spot = min(np.searchsorted(near, group[user]), len(near) - 1)
                bias = 1 / p if user == previous else 1.0 if near[spot] == group[user] else 1 / q
                if rng.random() * ceiling < bias:
                    break
            walks[at, step] = user
    return walks
