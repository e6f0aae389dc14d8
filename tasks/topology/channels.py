"""The social graph split by the kind and direction of its edges."""

import polars as pl
from scipy import sparse

from ...artifacts.data import Scan
from ..caching import cached_task
from ..numerics.matrices import binary
from .social import count_edges

_MOST_KINDS = 3


@cached_task
def choose_channels(edges: Scan, directed: sparse.csr_array) -> list[str | None]:
    """The commonest kinds of edge, or [None] for all edges as one kind.

    A plain list in which no edge, or every edge, has its reverse is undirected, and gets none.
    """
    kinds = (
        edges.lazy()
        .group_by("kind")
        .len()
        .collect()
        .sort("len", "kind", descending=[True, False])["kind"]
    )
    if len(kinds) > 1:
        return kinds.head(_MOST_KINDS).to_list()
    directed = binary(directed)
    mutual = directed.multiply(directed.T).nnz
    return [] if mutual == directed.nnz or not (mutual or kinds[0]) else [None]


@cached_task
def stack_kinds(
    edges: Scan, directed: sparse.csr_array, kinds: list[str | None], users: pl.Series
) -> sparse.csr_array:
    """The adjacency matrix of each kind, one below the other.

    With all edges as one kind this equals `directed`, and so takes no more room in the store.
    """
    blocks = [
        directed if kind is None else count_edges(edges.filter(pl.col("kind") == kind), users)
        for kind in kinds
    ]
    return sparse.vstack(blocks or [directed[:0]], format="csr")


def split_channels(stacked: sparse.csr_array) -> list[sparse.csr_array]:
    """For each kind, a matrix whose row u holds u's targets, then one of u's sources."""
    height, users = stacked.shape
    blocks = (stacked[start : start + users] for start in range(0, height, users))
    return [channel for out in blocks for channel in (out, out.T.tocsr())]
