"""iRadical's fitness (equations 3.4 to 3.6): the seeds, and all paths of one or two edges from a
seed that meet no seed again. Adding or dropping a seed costs its degree.

With a = what the seeds send to c, and b = what c sends to the seeds, the fitness is
``seeds + sum over the others of a (1 + all that c sends - b)``.
"""

from typing import NamedTuple

import numpy as np

from ...artifacts.data import Cascades
from ..numerics.kernels import kernel


class TwoHop(NamedTuple):
    """The graph both ways, and the state for the current seeds: none, between any two calls."""

    out_starts: np.ndarray
    targets: np.ndarray
    out_chances: np.ndarray
    in_starts: np.ndarray
    sources: np.ndarray
    in_chances: np.ndarray
    seeded: np.ndarray
    received: np.ndarray
    onward: np.ndarray


def prepare_fitness(cascades: Cascades) -> TwoHop:
    inward = cascades.chance.astype(float)
    outward = inward.T.tocsr()
    graphs = [part for m in (outward, inward) for part in (m.indptr, m.indices, m.data)]
    state = np.zeros(cascades.users, bool), np.zeros(cascades.users), 1 + outward.sum(axis=1)
    return TwoHop._make([*graphs, *state])


@kernel()
def fitness(hops: TwoHop, seeds: np.ndarray) -> float:
    total = 0.0
    for user in seeds:
        total += _gain(hops, user)
        _switch(hops, user)
    for user in seeds:
        _switch(hops, user)
    return total


@kernel()
def search_locally(hops: TwoHop, seeds: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Swap seeds for better ones from `pool` until no swap helps (algorithm 4)."""
    seeds, improved = seeds.copy(), True
    for user in seeds:
        _switch(hops, user)
    while improved:
        improved = False
        for at in range(len(seeds)):
            _switch(hops, seeds[at])
            most = _gain(hops, seeds[at])
            for user in pool:
                gain = -np.inf if hops.seeded[user] else _gain(hops, user)
                if gain > most + 1e-9 * (1 + abs(most)):
                    seeds[at], most, improved = user, gain, True
            _switch(hops, seeds[at])
    for user in seeds:
        _switch(hops, user)
    return seeds


@kernel()
def rank_seeds(hops: TwoHop, seeds: np.ndarray) -> np.ndarray:
    """Order the seeds so that each adds most to those before it."""
    seeds = seeds.copy()
    for rank in range(len(seeds)):
        best = rank + np.argmax(np.array([_gain(hops, user) for user in seeds[rank:]]))
        seeds[rank], seeds[best] = seeds[best], seeds[rank]
        _switch(hops, seeds[rank])
    for user in seeds:
        _switch(hops, user)
    return seeds


@kernel()
def _gain(hops: TwoHop, user: int) -> float:
    """What `user`, not yet a seed, would add. Both edge lists are sorted, so they merge."""
    gain = 1 - hops.received[user] * hops.onward[user]
    back, end = hops.in_starts[user], hops.in_starts[user + 1]
    for at in range(back, end):
        if not hops.seeded[hops.sources[at]]:
            gain -= hops.received[hops.sources[at]] * hops.in_chances[at]
    for at in range(hops.out_starts[user], hops.out_starts[user + 1]):
        target = hops.targets[at]
        while back < end and hops.sources[back] < target:
            back += 1
        if not hops.seeded[target]:
            returned = hops.in_chances[back] if back < end and hops.sources[back] == target else 0
            gain += hops.out_chances[at] * (hops.onward[target] - returned)
    return gain


@kernel()
def _switch(hops: TwoHop, user: int) -> None:
    hops.seeded[user] = not hops.seeded[user]
    sign = 1 if hops.seeded[user] else -1
    for at in range(hops.out_starts[user], hops.out_starts[user + 1]):
        hops.received[hops.targets[at]] += sign * hops.out_chances[at]
    for at in range(hops.in_starts[user], hops.in_starts[user + 1]):
        hops.onward[hops.sources[at]] -= sign * hops.in_chances[at]
