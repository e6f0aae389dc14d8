"""Reverse reachable sets: all who would have reached one user, in one random cascade.

Under the independent cascade, edges that fail are skipped in one geometric jump (SUBSIM: Guo et
al., 2020). Under the linear threshold model a user has one live edge at most (Kempe et al., 2003).
"""

from typing import NamedTuple

import numpy as np

from ...artifacts.data import Cascades
from ..numerics.kernels import kernel
from ..numerics.prefetching import prefetch
from ..numerics.threads import map_threads
from .chance import draw, stream

_PIECES = 8


class Inward(NamedTuple):
    """`Cascades` for kernels. A user's row of `rows` is: first edge, end, and two float32 values.

    These are the jump's scale, 1 / log(1 - p) for their largest p, and that p if the others
    differ, else 0. Kept together, they cost one cache miss. `scales` views the same rows as floats,
    of which the last two count: an edge's offset is as wide as the matrix has it.
    """

    rows: np.ndarray
    scales: np.ndarray
    sources: np.ndarray
    chances: np.ndarray
    threshold: bool


def turn_inward(cascades: Cascades) -> Inward:
    chance = cascades.chance
    rows = np.zeros((chance.shape[0], 2 + 8 // chance.indptr.itemsize), chance.indptr.dtype)
    rows[:, 0], rows[:, 1], scales = chance.indptr[:-1], chance.indptr[1:], rows.view(np.float32)
    heeding = np.flatnonzero(np.diff(chance.indptr))
    most, least = (
        f.reduceat(chance.data, chance.indptr[heeding]) for f in (np.maximum, np.minimum)
    )
    with np.errstate(divide="ignore"):
        scales[heeding, -2] = 1 / np.log1p(-np.clip(most, 1e-12, 1))
    scales[heeding, -1] = np.where(least < most, most, 0)
    return Inward(rows, scales, chance.indices, chance.data, cascades.threshold)


def sample_sets(graph: Inward, roots: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample a reverse reachable set for each root.

    The size of each root's set, and the members of all sets end to end.
    """
    pieces = np.array_split(roots.astype(np.int32), _PIECES)
    drawn = map_threads(lambda at: _sample(graph, pieces[at], seed + at), range(_PIECES))
    return np.concatenate([sizes for sizes, _ in drawn]), np.concatenate([m for _, m in drawn])


@kernel(inline="always")
def prefetch_user(graph: Inward, user: int) -> None:
    prefetch(graph.rows, user * graph.rows.shape[1])


@kernel(inline="always")
def prefetch_sources(graph: Inward, user: int) -> None:
    prefetch(graph.sources, graph.rows[user, 0])
    prefetch(graph.sources, graph.rows[user, 1] - 1)


@kernel(inline="always")
def next_live(graph: Inward, user: int, at: int, state: np.uint64) -> tuple[int, int, np.uint64]:
    """The first source from edge `at` on that reaches `user` (or -1), and where to go on."""
    end, uneven = graph.rows[user, 1], graph.scales[user, -1]
    while at < end:
        state, roll = draw(state)
        if graph.threshold:
            if not uneven:
                at += int(min(roll / graph.chances[at], end - at))
            else:
                while at < end and roll >= graph.chances[at]:
                    roll -= graph.chances[at]
                    at += 1
            return (graph.sources[at] if at < end else -1), end, state
        at += int(min(np.log(np.float32(1 - roll)) * graph.scales[user, -2], end - at)) + 1
        if at <= end:
            if uneven:
                state, roll = draw(state)
            if not uneven or roll * uneven < graph.chances[at - 1]:
                return graph.sources[at - 1], at, state
    return -1, end, state


@kernel()
def _sample(graph: Inward, roots: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    users = len(graph.rows)
    sizes, members = np.empty(len(roots), np.int32), np.empty(users + 8 * len(roots), np.int32)
    inside, state, done, filled = np.zeros(users, np.bool_), stream(seed, 0), 0, 0
    while True:
        done, filled, state = _fill(graph, roots, sizes, members, inside, state, done, filled)
        if done == len(roots):
            return sizes, members[:filled]
        members = np.concatenate((members, np.empty_like(members)))


@kernel()
def _fill(
    graph: Inward,
    roots: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    inside: np.ndarray,
    state: np.uint64,
    done: int,
    filled: int,
) -> tuple[int, int, np.uint64]:
    """Sample sets while `members` has room for any. Growing it here would slow the loop."""
    while done < len(roots) and filled + len(inside) <= len(members):
        first = head = filled
        members[filled], inside[roots[done]] = roots[done], True
        filled += 1
        while head < filled:
            user = members[head]
            head += 1
            prefetch_sources(graph, user)
            prefetch_sources(graph, members[min(head, filled - 1)])
            at = int(graph.rows[user, 0])
            while at < graph.rows[user, 1]:
                source, at, state = next_live(graph, user, at, state)
                if source >= 0 and not inside[source]:
                    members[filled], inside[source] = source, True
                    prefetch_user(graph, source)
                    filled += 1
        for entry in range(first, filled):
            inside[members[entry]] = False
        sizes[done] = filled - first
        done += 1
    return done, filled, state
