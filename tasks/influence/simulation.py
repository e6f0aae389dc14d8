"""Spread by simulating cascades forward, which shares no draw with how seeds were chosen."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...artifacts.data import Cascades
from ..numerics.kernels import kernel
from ..numerics.prefetching import prefetch
from ..numerics.threads import map_threads
from .chance import draw, stream

# Past this many edges tried, fewer cascades are run than were asked for.
_WORK = 150_000_000
_FIRST_RUNS, _PIECES = 8, 8


class Spread(NamedTuple):
    """Mean numbers of users reached, seeds included, with their 95% intervals."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    runs: int

    def columns(self, name: str) -> dict[str, np.ndarray]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


class Outward(NamedTuple):
    """`Cascades` by sender, which several simulations may share."""

    starts: np.ndarray
    targets: np.ndarray
    chances: np.ndarray
    threshold: bool


def turn_outward(cascades: Cascades) -> Outward:
    outward = cascades.chance.T.tocsr()
    return Outward(outward.indptr, outward.indices, outward.data, cascades.threshold)


def simulate_spread(
    cascades: Cascades | Outward,
    seeds: np.ndarray,
    runs: int,
    seed: int,
    together: bool = True,
    starting: np.ndarray | None = None,
    blocked: np.ndarray | None = None,
    effort: float = 1,
) -> Spread:
    """Estimate the seeds' spread by simulating cascades.

    Entry i is the spread of ``seeds[:i + 1]`` if they act `together`, else of ``seeds[i]``.

    Each seed starts with its probability in `starting`. A `blocked` user passes nothing on.
    `effort` scales the bound on work. The draws depend only on `seed`, the run and the user, so
    blocking more users never raises a run's spread.
    """
    graph = turn_outward(cascades) if isinstance(cascades, Cascades) else cascades
    closed = np.zeros(len(graph.starts) - 1, np.bool_)
    closed[[] if blocked is None else blocked] = True
    starting = np.ones(len(seeds)) if starting is None else starting.astype(float)
    given = *graph, closed, seeds.astype(np.int32), starting, together, seed

    def between(first: int, last: int) -> np.ndarray:
        bounds = np.linspace(first, last, _PIECES + 1).astype(int)
        return sum(map_threads(lambda at: _run(*given, *bounds[at : at + 2]), range(_PIECES)))  # type: ignore[return-value]

    done = min(runs, _FIRST_RUNS)
    sums = between(0, done)
    runs = max(min(runs, int(_WORK * effort * done / (sums[2, 0] + 1))), done)
    sums += between(done, runs)
    mean = sums[0] / runs
    freedom = max(runs - 1, 1)
    margin = stdtrit(freedom, 0.975) * np.sqrt(np.maximum(sums[1] / runs - mean**2, 0) / freedom)
    return Spread(mean, np.maximum(mean - margin, 0), mean + margin, runs)


@kernel()
def _run(
    starts: np.ndarray,
    targets: np.ndarray,
    chances: np.ndarray,
    threshold: bool,
    closed: np.ndarray,
    seeds: np.ndarray,
    starting: np.ndarray,
    together: bool,
    seed: int,
    first: int,
    last: int,
) -> np.ndarray:
    """Simulate a block of cascades.

    Rows: the sums of spreads, the sums of their squares, and first of all the work done.
    """
    sums, queue = np.zeros((3, len(seeds))), np.empty(len(closed) + 1, np.int32)
    active = closed.copy()
    pressure = np.zeros(len(closed) * threshold, np.float32)
    work = 0
    for run in range(first, last):
        key, head, tail = stream(seed, run), 0, 0
        for rank, origin in enumerate(seeds):
            if draw(stream(key, len(closed) + rank))[1] < starting[rank] and not active[origin]:
                queue[tail], active[origin] = origin, True
                tail += 1
            while head < tail:
                start, end = np.uint64(starts[queue[head]]), np.uint64(starts[queue[head] + 1])
                state, head = stream(key, queue[head]), head + 1
                if tail - head > 8:
                    prefetch(starts, queue[head + 8])
                    soon = starts[queue[head + 4]]
                    prefetch(targets, soon)
                    prefetch(chances, soon)
                work += int(np.int64(end - start)) + 1
                for at in range(start, end):
                    target, chance = np.uint32(targets[at]), chances[at]
                    if threshold:  # the draw is the target's threshold
                        pressure[target] += chance
                        state, chance = stream(key, int(target)), pressure[target]
                    state, roll = draw(state)
                    # No branch: whether an edge is live cannot be predicted.
                    reached = (roll < chance) & ~active[target]
                    queue[np.uint32(tail)] = target
                    active[target] |= reached
                    tail += reached
            sums[0, rank] += tail
            sums[1, rank] += tail * tail
            if not together or rank == len(seeds) - 1:
                for user in queue[:tail]:
                    active[user] = False
                    if threshold:
                        for at in range(starts[user], starts[user + 1]):
                            pressure[targets[at]] = 0
                head = tail = 0
    sums[2, 0] = work + (last - first) * len(seeds)
    return sums
