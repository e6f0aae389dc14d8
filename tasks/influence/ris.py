"""Influence maximisation by reverse influence sampling, certified as in OPIM-C (Tang et al., 2018).

Seeds cover one collection of reverse reachable sets greedily. A second collection bounds their
spread from below, and the first bounds the best possible spread from above. The certificate
holds long before the choice among near-equal seeds is settled, so sampling goes on until the
seeds rest on enough sets each.
"""

import math

import numpy as np

from ...artifacts.data import Cascades, Seeds
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from ..numerics.kernels import kernel
from .reverse import Inward, sample_sets, turn_inward

_FIRST_SETS, _SETS_PER_SEED, _LEAST_COVERED = 64, 280, 14_000
# Set members at which settling stops, and at which even the certificate is given up.
_SETTLING_WORK, _MOST_WORK = 40_000_000, 300_000_000
_MOST_ROUNDS = 40


class _Collection:
    def __init__(self, graph: Inward, rng: np.random.Generator) -> None:
        self._graph, self._rng = graph, rng
        self.sizes, self.members = np.empty(0, np.int32), np.empty(0, np.int32)

    def grow(self, count: int) -> None:
        """Sample further sets.

        Everyone is a root equally often, as far as that goes: this only lowers the variance.
        """
        users = len(self._graph.rows)
        rounds, rest = divmod(max(count - len(self.sizes), 0), users)
        roots = np.append(np.repeat(np.arange(users), rounds), self._rng.integers(users, size=rest))
        sizes, members = sample_sets(self._graph, roots, int(self._rng.integers(2**62)))
        self.sizes, self.members = np.append(self.sizes, sizes), np.append(self.members, members)


@cached_task
def sample_seeds(cascades: Cascades, k: int, epsilon: float, seed: int) -> Noted[Seeds]:
    """Choose influencers by reverse influence sampling.

    `k` seeds with 1 - 1/e - `epsilon` of the best spread, but for a chance of 1 / users.
    """
    graph, rng, users = turn_inward(cascades), np.random.default_rng(seed), cascades.users
    choosing, checking, k = _Collection(graph, rng), _Collection(graph, rng), min(k, users)
    surprise = math.log(2 * _MOST_ROUNDS * max(users, 100))
    wanted, count, checks = max(_SETS_PER_SEED * k, _LEAST_COVERED), _FIRST_SETS, _FIRST_SETS
    shuffled = rng.permutation(users)
    for _ in range(_MOST_ROUNDS):
        choosing.grow(count)
        checking.grow(checks)
        seeds, covered, most = _cover(choosing.sizes, choosing.members, shuffled, k)
        confirmed = _count_covered(checking.sizes, checking.members, users, seeds)
        low = (math.sqrt(confirmed + 2 * surprise / 9) - math.sqrt(surprise / 2)) ** 2
        high = (math.sqrt(most + surprise / 2) + math.sqrt(surprise / 2)) ** 2
        ratio = max(low - surprise / 18, 0) / checks / (high / count)
        certified, work = ratio >= 1 - 1 / math.e - epsilon, len(choosing.members)
        lacking = min(wanted / covered, _SETTLING_WORK / work)
        if lacking > 1:
            count = int(count * min(1.15 * lacking, 100)) + 1
            checks = max(checks, count // 8)
        elif certified or work > _MOST_WORK:
            break
        else:
            count, checks = max(count, 2 * checks), 2 * checks
    note = f"these influencers are certified to reach {ratio:.0%} of the best possible spread"
    return Noted(Seeds(seeds, np.empty(0)), [note])


@kernel()
def _cover(
    sizes: np.ndarray, members: np.ndarray, users: np.ndarray, k: int
) -> tuple[np.ndarray, int, float]:
    """Greedy seeds, the sets that they cover, and a bound on what any `k` seeds could cover.

    Of equally good `users`, the first is taken.
    """
    gain = np.zeros(len(users), np.int32)
    for user in members:
        gain[user] += 1
    ends, starts = np.cumsum(gain) - gain, np.zeros(len(sizes) + 1, np.int64)
    sets = np.empty(len(members), np.int32)
    for number, size in enumerate(sizes):
        starts[number + 1] = starts[number] + size
        for at in range(starts[number], starts[number + 1]):
            sets[ends[members[at]]] = number
            ends[members[at]] += 1
    # Gains only fall, so a search in the order of the first ones can stop early.
    first = gain.copy()
    order = users[np.argsort(-first[users], kind="mergesort")]
    seeds, done, covered = np.empty(k, np.int32), np.zeros(len(sizes), np.bool_), 0
    at_once = first[order[:k]].sum()
    for rank in range(k):
        best = order[0]
        for user in order:
            if first[user] <= gain[best]:
                break
            if gain[user] > gain[best]:
                best = user
        at_once = min(at_once, covered + k * gain[best])
        seeds[rank] = best
        for number in sets[ends[best] - first[best] : ends[best]]:
            if not done[number]:
                done[number] = True
                covered += 1
                for at in range(starts[number], starts[number + 1]):
                    gain[members[at]] -= 1
        gain[best] = -1
    return seeds, covered, min(at_once, covered / (1 - (1 - 1 / k) ** k))


@kernel()
def _count_covered(sizes: np.ndarray, members: np.ndarray, users: int, seeds: np.ndarray) -> int:
    chosen, start, covered = np.zeros(users, np.bool_), 0, 0
    for user in seeds:
        chosen[user] = True
    for size in sizes:
        for at in range(start, start + size):
            if chosen[members[at]]:
                covered += 1
                break
        start += size
    return covered
