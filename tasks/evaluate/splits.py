"""Test users, and the dataset as it would be without them."""

import polars as pl

from ...artifacts.data import Folds
from ...artifacts.outcomes import InputError, Skip
from ..caching import cached_task
from ..ingest.ties import implied_edges
from ..ingest.users import id_columns


@cached_task
def hold_out_fold(users: pl.Series, folds: Folds, fold: int) -> pl.DataFrame:
    return users.filter(folds.fold == fold).to_frame()


@cached_task
def hold_out_latest(
    posts: pl.DataFrame | None, users: pl.Series, folds: Folds, share: float
) -> pl.DataFrame:
    """Choose the test users of a split by time.

    Everyone who first posts at or after the time that leaves `share` of the labelled to test.
    """
    if posts is None or not posts["created_at"].count():
        raise InputError("a split by time needs posts with a created_at column")
    first = posts.group_by("user_id").agg(pl.col("created_at").min()).drop_nulls().sort("user_id")
    times = first.filter(pl.col("user_id").is_in(users.filter(folds.fold >= 0).implode()))[
        "created_at"
    ].sort()
    if times.is_empty() or (since := times[int(len(times) * (1 - share))]) == times[0]:
        raise InputError("too few labelled users first post at different times for a split by time")
    return first.filter(pl.col("created_at") >= since).select("user_id", since=since)


@cached_task
def cut_later_posts(posts: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """The posts from before the split, those without a time, and the held-out users' own."""
    earlier = (pl.col("created_at") < held["since"][0]).fill_null(True)
    return posts.filter(earlier | pl.col("user_id").is_in(held["user_id"].implode()))


@cached_task
def cut_later_edges(
    edges: pl.DataFrame, posts: pl.DataFrame, kept: pl.DataFrame, accounts: pl.DataFrame | None
) -> pl.DataFrame:
    """The edges without the replies, mentions and reposts of the `posts` that were not `kept`.

    An edges table has no times, but it often lists what the posts imply, and the posts date that.
    """
    keys = ["source", "target", "kind"]
    for name, rows in (("ever", posts), ("earlier", kept)):
        implied = implied_edges(rows.lazy(), accounts).rename({"weight": name})
        edges = edges.join(implied, keys, "left", maintain_order="left")
    weight, ever, earlier = (pl.col(name).fill_null(0) for name in ("weight", "ever", "earlier"))
    left = pl.max_horizontal(weight - (ever - earlier), pl.min_horizontal(weight, earlier))
    edges = edges.with_columns(weight=left).filter(weight > 0).drop("ever", "earlier")
    if edges.is_empty():
        raise Skip("every edge is later than the split")
    return edges


@cached_task
def remove_users(rows: pl.DataFrame, table: str, held: pl.DataFrame) -> pl.DataFrame:
    """Remove every row that names a held-out user."""
    for column in id_columns(table):
        rows = rows.filter(~pl.col(column).is_in(held["user_id"].implode()).fill_null(False))
    if rows.is_empty():
        raise Skip(f"no {table} remain for training")
    return rows


@cached_task
def keep_users(labels: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    return labels.filter(pl.col("user_id").is_in(held["user_id"].implode()))
