"""Node2Vec (Grover and Leskovec, 2016): skip-gram over biased random walks."""

import numpy as np
from pydantic import Field, PositiveInt

from ...artifacts.data import Graph
from ...artifacts.params import Params
from ..text.skipgram import train_skipgram
from .neighbourhoods import Neighbourhoods


class Node2VecParams(Params):
    p: float = Field(1.0, ge=0.01, le=100)
    """A walk steps back with weight 1/p."""
    q: float = Field(4.0, ge=0.01, le=100)
    """A walk moves away from the previous user with weight 1/q."""
    walks: PositiveInt = 10
    """The walks that start at each user."""
    length: int = Field(10, ge=2)
    """The users in a walk."""
    window: PositiveInt = 5
    """How many steps on each side count as a user's context."""
    epochs: PositiveInt | None = None
    """By default as many passes as make ten million steps, from 1 to 10."""


def embed_walks(graph: Graph, size: int, params: Node2VecParams, seed: int) -> np.ndarray:
    """Learn a Node2Vec vector for each user. One without neighbours gets zeros."""
    rng, near = np.random.default_rng(seed), Neighbourhoods(graph)
    starts = rng.permutation(np.tile(np.flatnonzero(near.present), params.walks))
    walks = near.walk(starts, params.length, params.p, params.q, rng)
    bounds = np.arange(len(walks) + 1) * params.length
    spans = np.column_stack([bounds[:-1], bounds[1:]])
    epochs = params.epochs or int(np.clip(10_000_000 // walks.size, 1, 10))
    users, vectors = train_skipgram(walks.ravel(), spans, size, params.window, epochs, 1, seed)
    embedding = np.zeros((len(graph.group), size), np.float32)
    embedding[users] = vectors
    return embedding
