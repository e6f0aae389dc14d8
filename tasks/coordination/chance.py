"""Which pairs of accounts chance does not explain: a permutation test with a false discovery rate.

Time is cut into blocks. Within a block, an account's chance to be among the k others who share a
thing is about k times its share of the block's actions. If n accounts share the thing over a longer
time, the chance is at least k / n. Each occasion of a pair adds the surprise, -log(chance). The
pair's strength is their sum, less the log of the number of ways to choose those occasions.

The same is computed with the authors shuffled within each block, which keeps everyone's activity
and every thing's popularity as they were at that moment. The cut is the lowest strength at which
the shuffles give at most the chosen share of the real pairs.

People with one interest meet more often than strangers do. So the cut must also hold for a second
series of shuffles, in which the authors of a widely shared thing are drawn from its own sharers.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.special import gammaln

from ..numerics.kernels import kernel
from ..numerics.matrices import label_components
from ..numerics.threads import map_threads
from .audiences import Audiences, is_widely_shared
from .matches import Matches
from .shares import Actions

FAMILIES = {"text": "text", "similar": "text", "repost": "repost", "object": "repost"}
"""Kinds that are tested together. Any other is tested alone."""
_BLOCK_ACTIONS, _BLOCK_MICROSECONDS = 5000, 3600 * 10**6
# Taken off each surprise but a rare text's, since one crowd may well pass on story after story.
_DISCOUNT = 1.0
_LEAST_STRENGTH, _WINDOWS_PER_VISIT = 4.0, 5
_SHUFFLED_MATCHES, _FEWEST_SHUFFLES, _MOST_SHUFFLES = 20_000_000, 2, 60


@dataclass(frozen=True)
class Evidence:
    """The matches of one family that can count. They name actions by their place in `actions`."""

    actions: np.ndarray
    first: np.ndarray
    second: np.ndarray
    occasion: np.ndarray
    others: np.ndarray
    time: np.ndarray
    most: np.ndarray
    """What each adds at most, given its thing's popularity."""
    discount: float
    audiences: list[Audiences]


class Test:
    def __init__(self, actions: Actions, window: int, seed: int) -> None:
        self.time, self.window = actions.time, window
        self.user, self.seed, self.bounds = actions.user, seed, _cut_blocks(actions.time)
        sizes = np.diff(self.bounds)
        self.size = np.repeat(sizes.astype(np.float32), sizes)
        # An event may lie across the end of a block, so blocks shifted by half count too.
        middles = (self.bounds[1:] + self.bounds[:-1]) // 2
        shifted = np.concatenate([[0], middles, self.bounds[-1:]])
        own = np.maximum(*(_count_own(actions.user, ends) for ends in (self.bounds, shifted)))
        self.share = own.astype(np.float32) / self.size

    def gather(self, matches: list[Matches], occasion: np.ndarray) -> Evidence:
        """One pair of actions counts once, however many links it has in common."""
        names = "first", "second", "others", "sharers", "stock"
        table = pl.DataFrame({n: np.concatenate([getattr(m, n) for m in matches]) for n in names})
        table, is_text = table.with_columns(occasion=occasion), matches[0].kind == "text"
        others, sharers, discount = pl.col("others"), pl.col("sharers"), _DISCOUNT * (not is_text)
        if is_text:  # each variant may be unique, though the text is all around
            variants = np.bincount(occasion, table["first"].is_first_distinct().to_numpy())
            sharers = pl.max_horizontal(sharers, pl.Series(variants.astype(np.int32)[occasion]))
        wider = is_widely_shared(sharers, others)
        most = pl.when(wider).then((sharers / others).log() - _DISCOUNT).otherwise(np.inf)
        table = table.with_columns(most=most)
        best = _surprise(table["others"].to_numpy() / self.size[table["first"].to_numpy()])
        table = table.filter(~pl.col("stock"), best > discount)
        if matches[0].kind == "link":
            table = table.sort("others", "occasion").unique(["first", "second"], keep="first")
        used = np.zeros(len(self.user), bool)
        used[table["first"].to_numpy()] = used[table["second"].to_numpy()] = True
        place = used.cumsum(dtype=np.int32) - 1
        ends = place[table["first"].to_numpy()], place[table["second"].to_numpy()]
        audiences = (m.audiences.only(used) for m in matches if m.audiences)
        return Evidence(
            np.flatnonzero(used),
            *ends,
            table["occasion"].to_numpy(),
            table["others"].to_numpy().astype(np.float32),
            self.time[table["first"].to_numpy()],
            table["most"].to_numpy().astype(np.float32),
            discount,
            [audience for audience in audiences if len(audience.matched)],
        )

    def find_pairs(self, evidence: Evidence, rate: float) -> pl.DataFrame:
        """The users `source` and `target`, and their `strength`."""
        pairs, strength = self._weigh(evidence, evidence.actions)
        if len(pairs):
            shuffles = int(
                np.clip(
                    _SHUFFLED_MATCHES // (len(evidence.first) + len(evidence.actions)),
                    _FEWEST_SHUFFLES,
                    _MOST_SHUFFLES,
                )
            )
            real = np.sort(strength)

            def count_from(strengths: list[np.ndarray]) -> np.ndarray:
                ordered = np.sort(np.concatenate(strengths))
                return len(ordered) - np.searchsorted(ordered, real - 1e-4)

            series = [[], evidence.audiences] if evidence.audiences else [[]]
            by_chance = (
                map_threads(partial(self._shuffle, evidence, audiences), range(shuffles))
                for audiences in series
            )
            false, found = np.max(list(map(count_from, by_chance)), axis=0), count_from([real])
            kept = strength >= real[(false + 1) / shuffles <= rate * found].min(initial=np.inf)
            expected = false[np.searchsorted(real, strength[kept])] / shuffles
            kept[kept] = _pass_as_groups(pairs[kept], expected, rate)
            pairs, strength = pairs[kept], strength[kept]
        ends = {"source": (pairs >> 32).astype(np.int32), "target": pairs.astype(np.int32)}
        return pl.DataFrame(ends | {"strength": strength})

    def _shuffle(self, evidence: Evidence, audiences: list[Audiences], number: int) -> np.ndarray:
        """The pairs' strengths, with authors drawn from `audiences` or else from their block."""
        rng = np.random.default_rng([self.seed, number])
        authors = _draw_actions(evidence.actions, self.bounds, rng.random(len(evidence.actions)))
        for own in audiences:
            drawn = _draw_actions(own.matched, own.bounds, rng.random(len(own.matched)))
            places = np.searchsorted(evidence.actions, own.actions[own.matched])
            authors[places] = own.actions[drawn]
        return self._weigh(evidence, authors)[1]

    def _weigh(self, evidence: Evidence, authors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs with two occasions or more, if each action were by the author of another."""
        user, share = self.user[authors], self.share[authors]
        pair = pack_pairs(user[evidence.first], user[evidence.second])
        weight = _surprise(
            evidence.others * np.maximum(share[evidence.first], share[evidence.second])
        )
        weight = np.minimum(weight - evidence.discount, evidence.most)
        rows = np.flatnonzero((pair >= 0) & (weight > 0))
        ordered = np.sort(pair[rows])
        repeated = np.append(ordered[1:][ordered[1:] == ordered[:-1]], 2**62)
        rows = rows[repeated[np.searchsorted(repeated, pair[rows])] == pair[rows]]
        rows = rows[np.lexsort((-weight[rows], evidence.occasion[rows], pair[rows]))]
        rows = rows[
            (np.diff(pair[rows], prepend=-1) != 0)
            | (np.diff(evidence.occasion[rows], prepend=-1) != 0)
        ]
        rows = self._one_per_visit(
            rows[np.lexsort((evidence.time[rows], pair[rows]))], pair, evidence.time
        )
        pairs, at, count = np.unique(pair[rows], return_inverse=True, return_counts=True)
        tries = np.bincount(user)
        tries = np.maximum(np.minimum(tries[pairs >> 32], tries[pairs & 0xFFFFFFFF]), count)
        choices = gammaln(tries + 1) - gammaln(count + 1) - gammaln(tries - count + 1)
        strength = np.bincount(at, weight[rows]) - choices
        kept = (count > 1) & (strength >= _LEAST_STRENGTH)
        return pairs[kept], strength[kept]

    def _one_per_visit(self, rows: np.ndarray, pair: np.ndarray, time: np.ndarray) -> np.ndarray:
        """Two people who both pass on the parts of one post have met once, not twice."""
        pair, time = pair[rows], time[rows]
        starts = (np.diff(pair, prepend=-1) != 0) | (np.diff(time, prepend=0) > self.window)
        lasted = (time - time[starts][starts.cumsum() - 1]) // (
            _WINDOWS_PER_VISIT * self.window + 1
        )
        return rows[starts | (np.diff(lasted, prepend=0) > 0)]


def pack_pairs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """One number for two users in either order, or -1 for a user with themselves."""
    packed = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    return np.where(one == other, -1, packed)


def _pass_as_groups(pairs: np.ndarray, expected: np.ndarray, rate: float) -> np.ndarray:
    """Whether each pair's connected group would keep to the `rate` if it were the only one.

    `expected` is how many pairs as strong a shuffle gives. Without this, a large ring would let
    a twentieth as many chance pairs through, each as a ring of its own.
    """
    users, ends = np.unique([pairs >> 32, pairs & 0xFFFFFFFF], return_inverse=True)
    group = label_components(ends[0], ends[1], len(users))
    table = pl.DataFrame({"group": group[ends[0]], "expected": expected})
    passes = pl.col("expected") <= rate * pl.col("expected").rank("max")
    return table.select(passes.any().over("group")).to_series().to_numpy()


def _surprise(expected: np.ndarray) -> np.ndarray:
    return -np.log(-np.expm1(-expected))


@kernel()
def _count_own(user: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each action, the number of its author's actions in its block."""
    own, count = np.empty(len(user), np.int32), np.zeros(user.max() + 1, np.int32)
    for block in range(len(bounds) - 1):
        authors = user[bounds[block] : bounds[block + 1]]
        for author in authors:
            count[author] += 1
        for at, author in enumerate(authors):
            own[bounds[block] + at] = count[author]
        for author in authors:
            count[author] = 0
    return own


def _cut_blocks(time: np.ndarray) -> np.ndarray:
    """Each block has at least an hour and a number of actions. A short rest joins the last."""
    bounds = [0]
    while bounds[-1] < len(time):
        hour_later = int(np.searchsorted(time, time[bounds[-1]] + _BLOCK_MICROSECONDS))
        end = max(hour_later, bounds[-1] + _BLOCK_ACTIONS)
        bounds.append(end if end + _BLOCK_ACTIONS // 2 <= len(time) else len(time))
    return np.array(bounds)


@kernel()
def _draw_actions(actions: np.ndarray, bounds: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each of the sorted `actions`, draw one of its block without replacement."""
    drawn, pool, block, taken = np.empty_like(actions), np.arange(0), -1, 0
    for at in range(len(actions)):
        if actions[at] >= bounds[block + 1]:
            while actions[at] >= bounds[block + 1]:
                block += 1
            pool, taken = np.arange(bounds[block], bounds[block + 1]), 0
        chosen = taken + int(draws[at] * (len(pool) - taken))
        drawn[at], pool[chosen] = pool[chosen], pool[taken]
        taken += 1
    return drawn
