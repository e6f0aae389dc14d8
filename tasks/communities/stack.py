"""The default way to infer groups: ridge regression on graph spectra, then boosted trees.

The trees judge each (user, group) pair by the regression's score and by that group's share among
the user's neighbours and their neighbours. For a known user each of these leaves their own groups
out, so the trees learn from what an unknown user would look like.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import Communities
from ..caching import cached_task
from ..numerics.boosted_trees import sum_trees
from ..numerics.matrices import binary, either_way, unit_rows
from ..numerics.ranking import top_columns
from ..numerics.threads import map_threads
from .groups import CANDIDATES, complete_groups

_PENALTY, _BLOCK, _STRIP = 3.0, 50_000, 16
# How far the eigenvalues favour broad structure over local. The known users choose.
_POWERS = (1.5, 4, 12)
_FEWEST_FOR_TREES, _MOST_PAIRS = 200, 500_000
_TREES = {
    "objective": "binary",
    "num_leaves": 12,
    "learning_rate": 0.08,
    "min_data_in_leaf": 60,
    "lambda_l2": 30,
    "max_bin": 63,
    "num_threads": 1,  # more would spin while they wait for a core that another stage has
    "force_col_wise": True,
    "verbose": -1,
}


@cached_task
def stack_groups(
    given: Communities,
    graphs: dict[str, sparse.csr_array],
    spectra: dict[str, list[np.ndarray]],
    seed: int,
) -> Communities:
    graphs = {name: either_way(graph) for name, graph in graphs.items()}
    known, truth = np.flatnonzero(given.known), given.shares
    tied = np.any([np.diff(graph.indptr) > 0 for graph in graphs.values()], axis=0)
    fits = (
        _regress(np.hstack([unit_rows(v * values**power) for values, v in spectra.values()]), given)
        for power in _POWERS
    )
    candidates, scores, _ = min(fits, key=lambda fit: fit[2])
    if len(known) < _FEWEST_FOR_TREES:
        return complete_groups(given, candidates, scores.clip(1e-6, 1), tied)
    import lightgbm

    prior = truth.sum(axis=0) / len(known)
    columns = [scores, scores - scores.max(axis=1, keepdims=True), prior[candidates]]
    for graph in graphs.values():
        columns += _neighbours_groups(binary(graph), given, prior, candidates)
    x = np.stack(columns, axis=-1, dtype=np.float32)
    rows = np.random.default_rng(seed).permutation(known)[: _MOST_PAIRS // candidates.shape[1]]
    y = truth[np.repeat(rows, candidates.shape[1]), candidates[rows].ravel()]
    pairs = lightgbm.Dataset(x[rows].reshape(len(y), -1), y)
    trees = lightgbm.train(_TREES, pairs, 120).model_to_string()
    chances, wanted = np.zeros_like(scores), np.flatnonzero(~given.known)
    found = expit(sum_trees(trees, x[wanted].reshape(-1, len(columns))))
    chances[wanted] = np.reshape(found, (len(wanted), -1))
    return complete_groups(given, candidates, chances, tied)


def _regress(x: np.ndarray, given: Communities) -> tuple[np.ndarray, np.ndarray, float]:
    """Fit a ridge regression from the embedding to the groups.

    Each user's best groups, their scores and the error, by the closed form of leave-one-out.
    """
    count, truth = given.known.sum(), given.shares
    x = x - x[given.known].mean(axis=0)
    # With few known users the usual penalty would leave only the groups' sizes.
    penalty = _PENALTY * min(count / _FEWEST_FOR_TREES, 1)
    inverse = np.linalg.inv(
        x[given.known].T @ x[given.known] + penalty * np.eye(x.shape[1], dtype="f4")
    )
    weights, mean = inverse @ (truth.T @ x).T, truth.sum(axis=0) / np.float32(count)

    def score(at: int) -> tuple[np.ndarray, np.ndarray, float]:
        rows = slice(at, min(at + _BLOCK, len(x)))
        own = (((x[rows] @ inverse) * x[rows]).sum(axis=1) + 1 / (count + 1)) * given.known[rows]
        scores = (x[rows] @ weights + mean - own[:, None] * truth[rows].toarray()) / (
            1 - own[:, None]
        )
        best = top_columns(scores, CANDIDATES)
        error = ((scores - truth[rows])[given.known[rows]] ** 2).sum()
        return best, np.take_along_axis(scores, best, axis=1), error

    best, scores, errors = zip(*map_threads(score, range(0, len(x), _BLOCK)), strict=True)
    return np.vstack(best), np.vstack(scores), sum(errors)


def _neighbours_groups(
    graph: sparse.csr_array, given: Communities, prior: np.ndarray, candidates: np.ndarray
) -> list[np.ndarray]:
    degree = np.diff(graph.indptr).astype(np.float32)[:, None]
    rare = (degree + 1) ** -0.5

    def sums(marks: np.ndarray) -> Iterator[np.ndarray]:
        """Sum the known groups one and two steps away, weighted by degree in two ways."""
        yield graph @ marks
        yield (near := graph @ (marks * rare))
        yield graph @ (marks * rare**2) * 10
        for middle in (rare**2, 30 * rare**4):
            yield 15 * (graph @ (middle * near) - graph @ middle * rare * marks)

    totals = list(sums(given.known.astype(np.float32)[:, None]))
    found = np.zeros((len(totals), *candidates.shape), np.float32)

    def fill(first: int) -> None:
        user, rank = np.nonzero(candidates // _STRIP == first // _STRIP)
        marks = given.shares[:, first : min(first + _STRIP, len(prior))].toarray()
        for part, values in zip(found, sums(marks), strict=True):
            part[user, rank] = values[user, candidates[user, rank] - first]

    map_threads(fill, range(0, len(prior), _STRIP))
    shares = [(f + 0.3 * prior[candidates]) / (t + 0.3) for f, t in zip(found, totals, strict=True)]
    return [*shares, found[0], np.broadcast_to(degree, candidates.shape)]
