"""Views of the known labels around a user: of neighbours, thread and ring mates, people nearby.

A user's own label is taken out of every sum. These views need labels in the network at hand, so
a saved model leaves them out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import RISKY, SAFE, Graph, Scan
from ...artifacts.models import Linear
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..inputs.inputs import Inputs
from ..numerics.logistic import apply_linear, fit_linear
from ..numerics.matrices import binary, count_pairs, reciprocal, with_values
from ..numerics.neighbour_sums import gather_sums
from ..topology.channels import split_channels
from ..topology.neighbourhoods import Neighbourhoods
from .base import view
from .classifier import Classifier, Unfitted, unfitted

_PSEUDOCOUNT = 2.0
_PENALTY = 10.0
_BLOCK = 32_768


class Fitted(NamedTuple):
    """A regression, and the labels that it may read, their mean and their pooled votes."""

    linear: Linear
    labels: np.ndarray
    mean: float
    pooled: list[np.ndarray]


class NeighbourLabels(Classifier):
    """Logistic regression on sums of the labels nearby, which are taken only for those scored."""

    def pool(self, votes: np.ndarray) -> list[np.ndarray]:
        """Take those sums of `votes` (users x 2) that many users share."""
        raise NotImplementedError

    def sums(
        self, votes: np.ndarray, pooled: list[np.ndarray], rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Sum `votes` over each sort of peer of `rows`, an ordinary peer weighing 1."""
        raise NotImplementedError

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Fitted:
        votes = _cast_votes(labels, mean := labels[rows].mean())
        x = self._describe(votes, pooled := self.pool(votes), rows)
        return Fitted(fit_linear(x, labels[rows], _PENALTY), labels, mean, pooled)

    def predict(self, model: Fitted, rows: np.ndarray) -> np.ndarray:
        votes = _cast_votes(model.labels, model.mean)
        blocks = (
            self._describe(votes, model.pooled, rows[at : at + _BLOCK])
            for at in range(0, len(rows), _BLOCK)
        )
        return expit(np.concatenate([apply_linear(model.linear, x) for x in blocks]))

    def _describe(
        self, votes: np.ndarray, pooled: list[np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        columns = []
        for excess, voters in (total.T for total in self.sums(votes, pooled, rows)):
            voters = np.maximum(voters, 0) + _PSEUDOCOUNT
            columns += [excess / voters, excess / np.sqrt(voters)]
        return np.column_stack(columns)


def _cast_votes(labels: np.ndarray, mean: float) -> np.ndarray:
    """For each user: their label's excess over the mean, and whether they have one."""
    votes = np.zeros((3, 2), np.float32)
    votes[[SAFE, RISKY]] = [[SAFE - mean, 1], [RISKY - mean, 1]]
    return votes.take(labels, axis=0)  # UNKNOWN is the last row


class PeerClassifier(NeighbourLabels):
    def __init__(
        self,
        ties: sparse.csr_array | None,
        by_kind: sparse.csr_array | None,
        threads: sparse.csr_array | None,
        rings: sparse.csr_array | None = None,
    ) -> None:
        self.graphs = [] if ties is None or by_kind is None else [ties, *split_channels(by_kind)]
        # Each holds users x groups, then groups x users.
        shared = [(groups, groups.T.tocsr()) for groups in (threads, rings) if groups is not None]
        if ties is not None:
            # Two users with a neighbour in common are like two users in one thread.
            shared.append((ties, ties))
            self.closeness = reciprocal(np.diff(ties.indptr))
            self.closeness /= self.closeness[ties.indices].mean()
        if not shared:
            raise Skip("the dataset has no edges and no threads")
        self.present = np.any([np.diff(joined.indptr) > 0 for joined, _ in shared], axis=0)
        self.crowds = []
        for joined, members in shared:
            # A crowd counts as a few peers, however large it is.
            weight = reciprocal(np.sqrt(members.sum(axis=1)))[:, None]
            self.crowds.append((joined, members, weight, gather_sums(joined, weight)))

    def pool(self, votes: np.ndarray) -> list[np.ndarray]:
        return [gather_sums(members, votes) * weight for _, members, weight, _ in self.crowds]

    def sums(
        self, votes: np.ndarray, pooled: list[np.ndarray], rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        graphs = [binary(graph[rows]) for graph in self.graphs]
        for graph in graphs:
            yield gather_sums(graph, votes)
        if graphs:
            ties = graphs[0]
            yield gather_sums(with_values(ties, self.closeness.take(ties.indices)), votes)
        for (joined, _, _, own), sums in zip(self.crowds, pooled, strict=True):
            yield gather_sums(joined[rows], sums) - own[rows] * votes[rows]


class LocationClassifier(NeighbourLabels):
    def __init__(self, graph: Graph) -> None:
        self.near = Neighbourhoods(graph)
        self.present = self.near.present

    def pool(self, votes: np.ndarray) -> list[np.ndarray]:
        return [self.near.total(votes)]

    def sums(
        self, votes: np.ndarray, pooled: list[np.ndarray], rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        yield pooled[0][rows]


@cached_task
def share_threads(posts: Scan, users: pl.Series) -> sparse.csr_array:
    """Users x threads, for the threads in which at least two users wrote."""
    pairs = posts.lazy().select("user_id", "thread_id").drop_nulls().unique().collect()
    pairs = pairs.filter(pl.col("thread_id").is_duplicated())
    if pairs.is_empty():
        raise Skip("no two users share a thread")
    threads = pairs["thread_id"].unique().sort()
    user, thread = positions(pairs["user_id"], users), positions(pairs["thread_id"], threads)
    return count_pairs(user, thread, (len(users), len(threads)))


@view("R", inductive=False)
def peers(data: Inputs) -> Unfitted:
    """Neighbours' labels."""
    threads = share_threads.submit(data.tables["posts"], data.users())
    return unfitted(
        PeerClassifier,
        data.ties().optional(),
        data.edges_by_kind().optional(),
        threads.optional(),
        data.ring_members().optional(),
    )


@view("S", inductive=False)
def location(data: Inputs) -> Unfitted:
    """Labels nearby."""
    nearest = data.settings.spatial.model_copy(update={"exact_places": 1})
    return unfitted(LocationClassifier, data.spatial_graph(nearest))
