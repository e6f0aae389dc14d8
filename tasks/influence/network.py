"""Who can pass a message to whom, and with what probability."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse

from ...artifacts.data import Cascades
from ...artifacts.outcomes import InputError, Noted
from ...artifacts.params import Params
from ..caching import cached_task
from ..numerics.matrices import binary, either_way, keep_rows, reciprocal, scale_rows
from ..topology.coverage import Graphs, layer_graphs

_ROUNDING = 1e-5


class CascadeParams(Params):
    model: Literal["ic", "lt"] = "ic"
    """Independent cascade or linear threshold."""
    graph: Literal["social", "words"] | None = None
    """Use this graph alone. By default the edges, and shared words for users who have none."""
    undirected: bool = False
    """Let influence run both ways along every edge."""
    weighted: bool = True
    """Read the edges' weights."""
    probability: float | None = Field(None, gt=0, le=1)
    """One probability for every edge, in place of the weighted cascade."""


class InfluenceParams(Params):
    k: PositiveInt = Field(50, le=10_000)
    """The number of influencers."""
    method: Literal["ris", "pso", "memetic", "degree"] = "ris"
    """The algorithm that chooses them."""
    epsilon: float = Field(0.1, ge=0.01, lt=0.6)
    """RIS certifies 1 - 1/e - epsilon of the best possible spread."""
    simulations: int = Field(10_000, ge=30, le=10_000_000)
    """Cascades behind each reported spread. Large cascades get fewer."""
    scores: str | None = None
    """A run's scores, to take the flagged accounts from. By default the risky labels."""


@cached_task
def build_cascades(graphs: Graphs, params: CascadeParams) -> Noted[Cascades]:
    """Compute the probability that each user passes a message to each other.

    A message runs against an edge: to the follower, or to the one who answers.

    A user whom only a later graph covers listens to their ties there, by that layer's share.
    """
    first, *later = layer_graphs(graphs)
    chance = _weigh(either_way(first.graph) if params.undirected else first.graph, params)
    for graph, added, share in later:
        chance = chance + _weigh(keep_rows(graph, added), params) * np.float32(share)
    if params.model == "lt" and params.probability and chance.sum(axis=1).max() > 1 + _ROUNDING:
        raise InputError(
            "under the linear threshold model a user's probabilities add up to at most 1: "
            "lower cascade.probability or leave it out"
        )
    cascades = Cascades(chance, params.model == "lt")
    note = "influence along shared words, as in iRadical, shows who is typical, not who is read"
    mostly_words = list(graphs)[-1] == "words" and (first, *later)[-1].share > 0.5
    return Noted(cascades, [note] if mostly_words else [])


def _weigh(adjacency: sparse.csr_array, params: CascadeParams) -> sparse.csr_array:
    """Share each user's attention, by weight, among those in their row of `adjacency`."""
    if params.probability:
        return binary(adjacency) * np.float32(params.probability)
    adjacency = adjacency if params.weighted else binary(adjacency)
    return scale_rows(adjacency, reciprocal(adjacency.sum(axis=1)))
