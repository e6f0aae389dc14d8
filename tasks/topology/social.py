"""The social graph."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Graph, Scan
from ..caching import cached_task
from ..ingest.lookup import find_users
from ..numerics.matrices import binary, count_pairs, either_way


@cached_task
def build_social_graph(ties: sparse.csr_array) -> Graph:
    """The undirected `ties`, in the form that also holds a spatial graph."""
    return Graph(np.arange(ties.shape[0], dtype=np.int32), ties)


@cached_task
def weigh_ties(directed: sparse.csr_array, weighted: bool) -> sparse.csr_array:
    """Make the undirected graph of the users.

    Symmetric. A tie weighs as its stronger direction, so it may be listed both ways.
    """
    ties = either_way(directed)
    return ties if weighted else binary(ties)


@cached_task
def count_edges(edges: Scan, users: pl.Series) -> sparse.csr_array:
    """Make the adjacency matrix, sources x targets. Repeated edges' weights add up."""
    source, target = (find_users(edges, end, users) for end in ("source", "target"))
    weight = edges.lazy().select(pl.col("weight").cast(pl.Float32)).collect().to_series().to_numpy()
    return count_pairs(source, target, (len(users), len(users)), weight)
