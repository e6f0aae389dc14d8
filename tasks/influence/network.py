"""Who can pass a message to whom, and with what probability."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt
from scipy import sparse

from riskweave.artifacts.data import Cascades
from riskweave.artifacts.outcomes import InputError, Noted
from riskweave.artifacts.params import Params
from riskweave.tasks.matrices import binary, either_way, reciprocal, scale_rows


class CascadeParams(Params):
    model: Literal["ic", "lt"] = "ic"
    """Independent cascade or linear threshold."""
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
    epsilon: float = Field(0.1, ge=0.01, lt=0.6)
    """RIS certifies 1 - 1/e - epsilon of the best possible spread."""
    simulations: int = Field(10_000, ge=30, le=10_000_000)
    """Cascades behind each reported spread. Large cascades get fewer."""
    scores: str | None = None
    """A run's scores, to take the flagged accounts from. By default the risky labels."""


def follow_edges(heeds: sparse.csr_array, params: CascadeParams) -> Cascades:
    """A message runs against an edge: to the follower, or to the one who answers."""
    return weigh_cascades(either_way(heeds) if params.undirected else heeds, params)


def follow_words(words: sparse.csr_array, params: CascadeParams) -> Noted[Cascades]:
    note = (
        "with no edges, influence runs along shared words, as in iRadical: it shows "
        "who is typical, not who is read"
    )
    return Noted(weigh_cascades(words, params), [note])


def weigh_cascades(heeds: sparse.csr_array, params: CascadeParams) -> Cascades:
    """Row v of `heeds` holds those whom v listens to. They share v's attention by weight."""
    if params.probability:
        chance = binary(heeds) * np.float32(params.probability)
        if params.model == "lt" and np.diff(heeds.indptr).max() * params.probability > 1:
            raise InputError(
                "under the linear threshold model a user's probabilities add up to at most 1: "
                "lower cascade.probability or leave it out"
            )
    else:
        heeds = heeds if params.weighted else binary(heeds)
        chance = scale_rows(heeds, reciprocal(heeds.sum(axis=1)))
    parts = chance.data, chance.indices.astype(np.int32), chance.indptr.astype(np.int32)
    return Cascades(sparse.csr_array(parts, chance.shape), params.model == "lt")
