"""What a user's neighbours are like, in features that mean the same on any network."""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np
from scipy import sparse

from ...artifacts.data import Vectors
from ..caching import cached_task
from ..numerics.kernels import kernel
from ..numerics.matrices import reciprocal, with_values
from ..numerics.neighbour_sums import by_rows, prefetch_row
from ..numerics.prefetching import AHEAD, prefetch
from ..numerics.threads import map_threads
from .channels import Channels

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
    profile: Vectors, channels: Channels, exact: bool | None, starts: list[int]
) -> Iterator[Vectors]:
    """A user's own profile and degree, then summaries of those over their neighbours.

    Yields a block of users from each of `starts` on, so that the whole table is never held.
    A model without the mark `exact` gets the estimated overlaps that it was trained on.
    """
    whole = channels["any"]
    degree = np.diff(whole.indptr)
    overlap = with_values(whole, np.zeros(whole.nnz, np.float32))
    by_rows(_measure_overlap if exact else _estimate_overlap, overlap)
    closure = overlap.sum(axis=1) * reciprocal(degree)
    own = np.column_stack([profile.values, np.log1p(degree), closure]).astype(np.float32, "C")
    means, detailed = neighbour_mean(whole, own), own.shape[1] <= _MOST_DETAILED
    squares, closeness = own**2 if detailed else own, reciprocal(degree)

    def describe(rows: slice) -> np.ndarray:
        graph, mean = whole[rows], means[rows]
        columns = [own[rows], mean, neighbour_mean(graph, means)]
        if detailed:
            least, most = np.full((2, *mean.shape), np.nan, np.float32)
            by_rows(_find_extremes, graph, own, least, most)
            columns += [
                own[rows] - mean,
                np.sqrt(np.maximum(neighbour_mean(graph, squares) - mean**2, 0)),
                least,
                most,
                # Close friends, and those with few other ties, say more about a user than hubs do.
                neighbour_mean(overlap[rows].power(2), own),
                neighbour_mean(with_values(graph, closeness[graph.indices]), own),
            ]
        for channel in (matrix[rows] for matrix in list(channels.values())[1:]):
            columns.append(
                np.log1p(np.column_stack([np.diff(channel.indptr), channel.sum(axis=1)]))
            )
            if detailed:
                columns.append(neighbour_mean(channel, own))
        return np.hstack(columns, dtype=np.float32)

    for first, last in pairwise([*starts, len(own)]):
        cuts = [*range(first, last, _USERS_AT_ONCE), last]
        values = np.vstack(map_threads(describe, starmap(slice, pairwise(cuts))))
        yield Vectors(values, degree[first:last] > 0)
        del values


def neighbour_mean(graph: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """The weighted mean over the neighbours who have a value; NaN if none has."""
    means = np.zeros((graph.shape[0], x.shape[1]), np.float32)
    by_rows(_average, graph, np.ascontiguousarray(x, np.float32), means)
    return means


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
    sums, known = np.empty(x.shape[1], np.float32), np.empty(x.shape[1], np.float32)
    for user in range(first, last):
        sums[:] = known[:] = 0
        for edge in range(indptr[user], indptr[user + 1]):
            prefetch_row(x, indices, edge)
            other, weight = np.uint32(indices[edge]), data[edge]
            for d in range(x.shape[1]):
                value = x[other, d]
                sums[d] += weight * value if value == value else np.float32(0)
                known[d] += weight if value == value else np.float32(0)
        for d in range(x.shape[1]):
            means[user, d] = sums[d] / known[d] if known[d] > 0 else np.nan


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
        for edge in range(indptr[user], indptr[user + 1]):
            prefetch_row(x, indices, edge)
            own, other = np.uint32(user), np.uint32(indices[edge])
            for d in range(x.shape[1]):
                least[own, d] = np.fmin(least[own, d], x[other, d])
                most[own, d] = np.fmax(most[own, d], x[other, d])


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
