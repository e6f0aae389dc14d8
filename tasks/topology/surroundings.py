"""What a user's neighbours are like, in features that mean the same on any network."""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np
from scipy import sparse

from ...artifacts.data import Vectors
from ..caching import cached_task
from ..numerics.kernels import kernel
from ..numerics.matrices import reciprocal, with_values
from ..numerics.neighbour_sums import by_rows
from ..numerics.prefetching import AHEAD, prefetch, prefetch_neighbour
from ..numerics.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    fmax,
    fmin,
    load,
    store,
    where_known,
    widen,
)
from ..numerics.threads import map_threads
from .channels import split_channels

_MOST_DETAILED = 24
# So few users' neighbours stay in the CPU's cache from one summary to the next.
_USERS_AT_ONCE = 4096
# How many of a neighbour's ties the models of release 0.2.0 were trained to compare.
_SAMPLED_TIES = 64


@cached_task
def mark_exact_overlap() -> bool:
    """What a model keeps to tell that it was trained on exact overlaps."""
    return True


@cached_task
def describe_surroundings(
    profile: Vectors,
    ties: sparse.csr_array,
    by_kind: sparse.csr_array,
    exact: bool | None,
    starts: list[int],
) -> Iterator[Vectors]:
    """A user's own profile and degree, then summaries of those over their neighbours.

    Yields a block of users from each of `starts` on, so that the whole table is never held.
    A model without the mark `exact` gets the estimated overlaps that it was trained on.
    """
    degree, channels = np.diff(ties.indptr), split_channels(by_kind)
    overlap = with_values(ties, np.zeros(ties.nnz, np.float32))
    by_rows(_measure_overlap if exact else _estimate_overlap, overlap)
    closure = overlap.sum(axis=1) * reciprocal(degree)
    own = np.column_stack([profile.values, np.log1p(degree), closure])
    width, own = own.shape[1], widen(own)
    means, detailed = neighbour_mean(ties, own), width <= _MOST_DETAILED
    squares, closeness = own**2 if detailed else own, reciprocal(degree)

    def describe(rows: slice) -> np.ndarray:
        graph, mean = ties[rows], means[rows]
        tables = [own[rows], mean, neighbour_mean(graph, means)]
        if detailed:
            least, most = np.empty((2, *mean.shape), np.float32)
            by_rows(_find_extremes, graph, own, least, most)
            tables += [
                own[rows] - mean,
                np.sqrt(np.maximum(neighbour_mean(graph, squares) - mean**2, 0)),
                least,
                most,
                # Close friends, and those with few other ties, say more about a user than hubs do.
                neighbour_mean(overlap[rows].power(2), own),
                neighbour_mean(with_values(graph, closeness[graph.indices]), own),
            ]
        for channel in (matrix[rows] for matrix in channels):
            tables.append(np.log1p(np.column_stack([np.diff(channel.indptr), channel.sum(axis=1)])))
            if detailed:
                tables.append(neighbour_mean(channel, own))
        return np.hstack([table[:, :width] for table in tables], dtype=np.float32)

    for first, last in pairwise([*starts, len(own)]):
        cuts = [*range(first, last, _USERS_AT_ONCE), last]
        values = np.vstack(map_threads(describe, starmap(slice, pairwise(cuts))))
        yield Vectors(values, degree[first:last] > 0)
        del values


def neighbour_mean(graph: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """The weighted mean over the neighbours who have a value; NaN if none has."""
    means = aligned_zeros(graph.shape[0], x.shape[1])
    by_rows(_average, graph, widen(x), means)
    return means[:, : x.shape[1]]


@kernel()
def _average(
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    x: np.ndarray,
    means: np.ndarray,
) -> None:
    for user in range(first, last):
        for column in range(0, x.shape[1], LANES):
            total = known = broadcast(np.float32(0))
            for edge in range(indptr[user], indptr[user + 1]):
                prefetch_neighbour(x, indices, edge, column)
                value, weight = load(x, indices[edge], column), broadcast(data[edge])
                total = total + where_known(value, weight * value)
                known = known + where_known(value, weight)
            store(means, user, column, total / known)


@kernel()
def _find_extremes(
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    _: np.ndarray,
    x: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
) -> None:
    for user in range(first, last):
        for column in range(0, x.shape[1], LANES):
            low = high = broadcast(np.float32(np.nan))
            for edge in range(indptr[user], indptr[user + 1]):
                prefetch_neighbour(x, indices, edge, column)
                value = load(x, indices[edge], column)
                low, high = fmin(low, value), fmax(high, value)
            store(least, user, column, low)
            store(most, user, column, high)


@kernel()
def _measure_overlap(
    first: int, last: int, indptr: np.ndarray, indices: np.ndarray, overlap: np.ndarray
) -> None:
    """Each edge's Jaccard index. The end with more ties reads the other's and writes both entries.

    The graph is symmetric, with sorted rows.
    """
    marked, final = np.zeros(len(indptr) - 1, np.bool_), len(indices) - 1
    for user in range(first, last):
        start, end = indptr[user], indptr[user + 1]
        marked[indices[start:end]] = True
        for edge in range(start, end):
            prefetch(indptr, indices[min(edge + AHEAD, final)])
            prefetch(indices, indptr[indices[min(edge + AHEAD // 2, final)]])
            other = indices[edge]
            begin, stop = indptr[other], indptr[other + 1]
            if (stop - begin, other) < (end - start, user):
                shared = 0
                for at in range(begin, stop):
                    shared += marked[np.uint32(indices[np.uint64(at)])]
                back = begin + np.searchsorted(indices[begin:stop], user)
                overlap[edge] = overlap[back] = shared / (end - start + stop - begin - shared)
        marked[indices[start:end]] = False


@kernel()
def _estimate_overlap(
    first: int, last: int, indptr: np.ndarray, indices: np.ndarray, overlap: np.ndarray
) -> None:
    """Each edge's Jaccard index, from a sample of a hub's neighbours that depends on their ids."""
    marked, final = np.zeros(len(indptr) - 1, np.bool_), len(indices) - 1
    for user in range(first, last):
        start, end = indptr[user], indptr[user + 1]
        marked[indices[start:end]] = True
        for edge in range(start, end):
            prefetch(indptr, indices[min(edge + AHEAD, final)])
            soon = indptr[indices[min(edge + AHEAD // 2, final)]]
            prefetch(indices, soon)
            prefetch(indices, soon + 16)
            begin, stop = indptr[indices[edge]], indptr[indices[edge] + 1]
            hits = looks = 0
            for at in range(begin, stop, 1 + (stop - begin) // _SAMPLED_TIES):
                hits += marked[np.uint32(indices[np.uint64(at)])]
                looks += 1
            shared = min(hits * (stop - begin) / looks, end - start)
            overlap[edge] = shared / (end - start + stop - begin - shared)
        marked[indices[start:end]] = False
