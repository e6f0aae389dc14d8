"""A large dataset as parts of consecutive users, so that work on each part is a task of its own."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import Folds, PostVectors, Scan, Tokens, Vectors, ViewScores
from ..caching import cached_task
from ..text.tokenise import join_tokens
from .lookup import positions

# What a post and a user weigh beyond the text, in bytes.
_PER_POST, _PER_USER = 32, 128
# A training sample may weigh as much as this many parts, and a dataset no heavier stays whole.
_SAMPLE_PARTS = 2

Cuts = dict[str, list[int]]
"""The row at which each part begins, then the number of rows: for ``users`` and for ``posts``."""


@cached_task
def choose_cuts(posts: Scan | None, users: pl.Series, megabytes: float) -> Cuts:
    """Parts of a half to one and a half times that weight, or none. A user's posts stay together.

    Each part ends before the user whose id has the lowest hash in that range. So new users and
    posts move hardly any cut, and the parts without them stay cached.
    """
    count, weight = np.zeros((2, len(users)), np.int64) if posts is None else _weigh(posts, users)
    weight = np.cumsum(weight + _PER_USER)
    if weight[-1] <= _SAMPLE_PARTS * (size := megabytes * 1e6):
        return {"users": [], "posts": []}
    hashes, bounds, done = users.hash().to_numpy(), [0], 0
    while bounds[-1] < len(users) - 1 and weight[-1] - done > 1.5 * size:
        first, last = np.searchsorted(weight, done + size * np.array([0.5, 1.5]))
        first = min(max(first, bounds[-1] + 1), len(users) - 1)
        bounds.append(int(first + hashes[first : max(last, first) + 1].argmin()))
        done = weight[bounds[-1] - 1]
    bounds.append(len(users))
    return {"users": bounds, "posts": np.append(0, count.cumsum())[bounds].tolist()}


@cached_task
def split_posts(posts: Scan, cuts: Cuts) -> Iterator[pl.DataFrame]:
    for first, last in pairwise(cuts["posts"]):
        yield posts.lazy().slice(first, last - first).collect()


@cached_task
def split_users(whole: Any, cuts: Cuts) -> Iterator[Any]:
    """Cut the ids, or an artifact whose fields all have a row per user."""
    for rows in map(slice, cuts["users"], cuts["users"][1:], strict=False):
        yield whole[rows] if isinstance(whole, pl.Series) else take_users(whole, rows)


def take_posts(posts: Scan, rows: np.ndarray) -> pl.DataFrame:
    """The posts in the rising `rows`. The others are never all in memory."""
    chosen = posts.lazy().with_row_index("row").filter(pl.col("row").is_in(rows))
    return chosen.drop("row").collect(engine="streaming")


def take_users[T](whole: T, rows: slice | np.ndarray) -> T:
    return type(whole)(*(None if field is None else field[rows] for field in vars(whole).values()))


@cached_task
def join_users(parts: list[Any]) -> Any:
    """The results of all parts as one."""
    match parts[0]:
        case dict():
            return {name: join_users([part[name] for part in parts]) for name in parts[0]}
        case pl.DataFrame():
            return pl.concat(parts, how="diagonal")
        case Tokens():
            return join_tokens(parts)
        case ViewScores():
            return ViewScores(None, np.concatenate([part.outputs for part in parts]))
        case PostVectors():
            firsts = np.cumsum([0, *(part.users for part in parts)])
            return PostVectors(
                np.vstack([part.values for part in parts]),
                np.concatenate([part.author + firsts[at] for at, part in enumerate(parts)]),
                np.concatenate([part.length for part in parts]),
                firsts[-1],
            )
    return Vectors(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))


@cached_task
def sample_posts(
    posts: Scan, users: pl.Series, folds: Folds, most_users: int, megabytes: float, seed: int
) -> Iterator[Any]:
    """Posts to train on, then per user how many of their posts each sampled one stands for.

    Labelled users are drawn whatever their label. The busiest are thinned evenly over time.
    """
    rng, (count, weight) = np.random.default_rng(seed), _weigh(posts, users)
    rows = np.sort(rng.permutation(np.flatnonzero((folds.fold >= 0) & (count > 0)))[:most_users])
    room = _SAMPLE_PARTS * megabytes * 1e6
    first, total = (count.cumsum() - count)[rows], count[rows]
    chosen, sampled = thin_out(first, total, weight[rows] / total, room, rng)
    yield take_posts(posts, chosen)
    sample_weight = np.ones(len(users))
    sample_weight[rows] = total / sampled
    yield sample_weight


def thin_out(
    first: np.ndarray,
    total: np.ndarray,
    weight: np.ndarray | float,
    room: float,
    rng: np.random.Generator | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced rows from runs of `total` rows that begin at `first`, and how many from each.

    The longest runs are thinned until the rows, each of its run's `weight`, fit into `room`.
    """
    limit = total.max(initial=1)
    while limit > 1 and (np.minimum(total, limit) * weight).sum() > room:
        limit = limit * 4 // 5
    sampled = np.minimum(total, limit)
    rank = np.arange(sampled.sum()) - np.repeat(np.cumsum(sampled) - sampled, sampled)
    spread = (rank + (rng.random() if rng else 0)) * np.repeat(total / sampled, sampled)
    return np.repeat(first, sampled) + spread.astype(np.int64), sampled


def _weigh(posts: Scan, users: pl.Series) -> np.ndarray:
    """Each user's number of posts, and their weight."""
    size = pl.col("text").str.len_bytes().cast(pl.Int64) + _PER_POST
    sums = posts.lazy().group_by("user_id").agg(pl.len(), size.sum()).collect()
    figures = np.zeros((2, len(users)), np.int64)
    figures[:, positions(sums["user_id"], users)] = sums.drop("user_id").to_numpy().T
    return figures
