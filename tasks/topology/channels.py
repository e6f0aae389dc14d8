"""The social graph split by the kind and direction of its edges."""

import polars as pl
from scipy import sparse

from ...artifacts.data import Scan
from ..caching import cached_task
from ..numerics.matrices import binary
from .social import count_edges

_MOST_KINDS = 3

Channels = dict[str, sparse.csr_array]
"""Row u of each matrix holds u's neighbours. ``any`` comes first, symmetric and unweighted."""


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
def split_channels(
    edges: Scan,
    directed: sparse.csr_array,
    ties: sparse.csr_array,
    kinds: list[str | None],
    users: pl.Series,
) -> Channels:
    channels = {"any": ties}
    for kind in kinds:
        out = directed if kind is None else count_edges(edges.filter(pl.col("kind") == kind), users)
        channels |= {f"{kind} out": out, f"{kind} in": out.T.tocsr()}
    return channels
