"""Combining graphs by the users that they cover, so that a few edges cannot displace a graph.

Graphs come in order of preference. Each later one adds ties only for the users that those before
it leave out, and counts in proportion to their share of the users. One more edge therefore changes
little, and a graph that covers everyone is used alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Scan
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..ingest.users import index_users

Graphs = dict[str, sparse.csr_array]
"""Users x users matrices by name, the preferred one first."""

_DESCRIPTIONS = {"social": "edges", "words": "shared words", "paths": "relevant paths"}


class Layer(NamedTuple):
    """A graph, the users whom it is the first to cover, and their share of all covered so far."""

    graph: sparse.csr_array
    added: np.ndarray
    share: float


def layer_graphs(graphs: Graphs) -> Iterator[Layer]:
    covered = np.False_
    for graph in graphs.values():
        added = _has_ties(graph) & ~covered
        covered = covered | added
        yield Layer(graph, added, float(added.sum() / covered.sum()))


@cached_task
def find_uncovered(graphs: Graphs, users: pl.Series, name: str, table: Scan) -> np.ndarray:
    """Marks the users who occur in `table` and have no tie in any of `graphs`."""
    uncovered = np.zeros(len(users), bool)
    uncovered[positions(index_users({name: table}), users)] = True
    for graph in graphs.values():
        uncovered &= ~_has_ties(graph)
    if not uncovered.any():
        raise Skip(f"every user with {name} already has a tie")
    return uncovered


@cached_task
def combine_graphs(graphs: Graphs) -> sparse.csr_array:
    """Add up the graphs, each later one for the users that the others leave out.

    An added user's ties together weigh about one typical tie, times their layer's share.
    """
    first, *later = layer_graphs(graphs)
    combined = first.graph
    for graph, added, share in later:
        weight = np.median(combined.data) * share * added.sum() / graph.sum()
        combined = combined + graph * np.float32(weight)
    return combined


@cached_task
def describe_coverage(graphs: Graphs, result: str) -> Noted[list[int]]:
    """How many users each graph adds, and a note that says what the `result` are based on."""
    layers = list(layer_graphs(graphs))
    counts = [int(layer.added.sum()) for layer in layers]
    reach = [
        f"{counts[0]:,} of {len(layers[0].added):,} users",
        *(f"{n:,} more" for n in counts[1:]),
    ]
    used = [f"{_DESCRIPTIONS[name]} ({users})" for name, users in zip(graphs, reach, strict=True)]
    return Noted(counts, [f"{result} are based on {', then '.join(used)}"])


def _has_ties(graph: sparse.csr_array) -> np.ndarray:
    tied = np.diff(graph.indptr) > 0
    tied[graph.indices] = True
    return tied
