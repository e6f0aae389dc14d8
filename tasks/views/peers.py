"""Views of the known labels around a user: of neighbours, thread and ring mates, people nearby.

A user's own label is taken out of every sum. These views need labels in the network at hand, so
a saved model leaves them out.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import UNKNOWN, Graph, Scan
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.users import positions
from ..inputs.inputs import Inputs
from ..numerics.logistic import apply_linear, fit_linear
from ..numerics.matrices import binary, count_pairs, reciprocal, with_values
from ..numerics.neighbour_sums import gather_sums
from ..topology.channels import Channels
from ..topology.neighbourhoods import Neighbourhoods
from .base import view
from .classifier import Classifier, Unfitted, unfitted

_PSEUDOCOUNT = 2.0
_PENALTY = 10.0


class NeighbourLabels(Classifier):
    """Logistic regression on sums of the labels nearby. The model is every user's score."""

    def sums(self, votes: np.ndarray) -> Iterator[np.ndarray]:
        """`votes` (users x 2) summed over each sort of peer, an ordinary peer weighing 1."""
        raise NotImplementedError

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        known = labels != UNKNOWN
        votes = np.column_stack([(labels - labels[rows].mean()) * known, known]).astype(np.float32)
        columns = []
        for excess, voters in (total.T for total in self.sums(votes)):
            voters = np.maximum(voters, 0) + _PSEUDOCOUNT
            columns += [excess / voters, excess / np.sqrt(voters)]
        x = np.column_stack(columns)
        return expit(apply_linear(fit_linear(x[rows], labels[rows], _PENALTY), x))

    def predict(self, model: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return model[rows]


class PeerClassifier(NeighbourLabels):
    def __init__(
        self,
        channels: Channels | None,
        threads: sparse.csr_array | None,
        rings: sparse.csr_array | None = None,
    ) -> None:
        self.direct = [binary(channel) for channel in (channels or {}).values()]
        shared = [groups for groups in (threads, rings) if groups is not None]
        if channels:
            # Two users with a neighbour in common are like two users in one thread.
            shared.append(graph := channels["any"])
            closeness = reciprocal(np.diff(graph.indptr))[graph.indices]
            self.direct.append(with_values(graph, closeness / closeness.mean()))
        if not shared:
            raise Skip("the dataset has no edges and no threads")
        self.present = np.any([np.diff(joined.indptr) > 0 for joined in shared], axis=0)
        self.crowds = []
        for joined in shared:
            # A crowd counts as a few peers, however large it is.
            weight = reciprocal(np.sqrt(joined.sum(axis=0)))[:, None]
            self.crowds.append((joined, joined.T.tocsr(), weight, joined @ weight))

    def sums(self, votes: np.ndarray) -> Iterator[np.ndarray]:
        for graph in self.direct:
            yield gather_sums(graph, votes)
        for joined, members, weight, own in self.crowds:
            yield gather_sums(joined, gather_sums(members, votes) * weight) - own * votes


class LocationClassifier(NeighbourLabels):
    def __init__(self, graph: Graph) -> None:
        self.near = Neighbourhoods(graph)
        self.present = self.near.present

    def sums(self, votes: np.ndarray) -> Iterator[np.ndarray]:
        yield self.near.total(votes)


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
        data.channels().optional(),
        threads.optional(),
        data.ring_members().optional(),
    )


@view("S", inductive=False)
def location(data: Inputs) -> Unfitted:
    """Labels nearby."""
    nearest = data.settings.spatial.model_copy(update={"exact_places": 1})
    return unfitted(LocationClassifier, data.spatial_graph(nearest))
