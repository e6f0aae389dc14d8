"""Bringing per-user results up to date, from those of the users whose posts have changed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import PostVectors, Scan, Tokens, ViewScores
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from ..ingest.lookup import positions
from ..ingest.parts import join_users, take_posts, take_users
from ..text.tokenise import take_tokens


@cached_task
def hash_users(posts: Scan, users: pl.Series) -> pl.DataFrame:
    """Each user's number of `posts`, and a `hash` of all their columns in their order."""
    authors, hashes = (
        posts.lazy().select(column).collect(engine="streaming").to_series()
        for column in (pl.col("user_id").rle(), pl.struct(pl.all()).hash())
    )
    at, lengths = positions(authors.struct["value"], users), authors.struct["len"].to_numpy()
    firsts = lengths.cumsum(dtype=np.int64) - lengths
    odd = 2 * (np.arange(len(hashes)) - np.repeat(firsts, lengths)).astype(np.uint64) + 1
    count, total = np.zeros(len(users), np.int64), np.zeros(len(users), np.uint64)
    count[at], total[at] = lengths, np.add.reduceat(hashes.to_numpy() * odd, firsts)
    return pl.DataFrame({"user_id": users, "posts": count, "hash": total})


@cached_task
def find_changes(posts: Scan, earlier: pl.DataFrame, now: pl.DataFrame) -> Iterator[Any]:
    """Yields the posts of the new and changed users, those users, and a table of `update_users`.

    That table has a row for each `earlier` user and then each changed one: the number of their
    `posts`, and their `place` among the users `now`, or -1 where their results no longer hold.
    It names only the `unchanged`, since whoever has left the dataset may be forgotten.
    """
    before = positions(now["user_id"], earlier["user_id"])
    same = (before >= 0) & (earlier["hash"].to_numpy()[before] == now["hash"].to_numpy())
    same[0] &= not same.all()  # a part needs a user
    place = np.full(len(earlier), -1)
    place[before[same]] = np.flatnonzero(same)
    yield take_posts(posts, np.flatnonzero(np.repeat(~same, now["posts"].to_numpy())))
    yield now["user_id"].filter(~same)
    kept = earlier.select(
        "posts", place=place, unchanged=pl.when(pl.Series(place >= 0)).then("user_id")
    )
    changed = now.filter(~same).select("posts", place=np.flatnonzero(~same))
    yield pl.concat([kept, changed], how="diagonal")


@cached_task
def count_changes(changed: pl.Series, users: pl.Series) -> Noted[int]:
    return Noted(
        len(changed), [], [f"the text of {len(changed):,} of {len(users):,} users is read"]
    )


@cached_task
def update_users(earlier: Any, parts: list[Any], users: pl.DataFrame) -> Any:
    """The result for the present users, from an `earlier` one and those of the changed `parts`."""
    place = users["place"].to_numpy()
    if isinstance(earlier, pl.DataFrame) and "user_id" in earlier.columns:
        kept = earlier.filter(pl.col("user_id").is_in(users["unchanged"].implode()))
        return join_users([kept, *parts]).sort("user_id", maintain_order=True)
    match both := join_users([earlier, *parts]):
        case pl.DataFrame() | Tokens():  # a row for each post
            rows = _order(np.repeat(place, users["posts"].to_numpy()))
            return take_tokens(both, rows) if isinstance(both, Tokens) else both[rows]
        case PostVectors():
            rows, author = _order(place[both.author]), place[both.author]
            return PostVectors(both.values[rows], author[rows], both.length[rows], place.max() + 1)
        case ViewScores():
            return replace(both, outputs=both.outputs[_order(place)])
    return take_users(both, _order(place))


def _order(place: np.ndarray) -> np.ndarray:
    """The rows in the order of their places, without those that have none."""
    return np.argsort(place, kind="stable")[(place < 0).sum() :]
