"""iRadical's activity features (section 3.1): each user's standing in the network."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Scan
from ..caching import cached_task
from ..numerics.matrices import binary, reciprocal, scale_rows, with_values

_DAMPING, _TOLERANCE, _INFLUENTIAL = 0.85, 1e-6, 0.99


@cached_task
def describe_standing(
    users: pl.Series, posts: Scan, directed: sparse.csr_array | None, accounts: pl.DataFrame | None
) -> pl.DataFrame:
    """Describe each user's activity, followers and PageRank.

    Follower counts are the profile's where it has them, or else those in the edges.
    """
    time = pl.col("created_at")
    days = ((time.max() - time.min()).dt.total_seconds() / 86400).clip(1)
    written = (
        posts.lazy()
        .group_by("user_id")
        .agg(
            posts=pl.len(),
            posts_per_day=time.count() / days,
            replies=pl.col("reply_to").count(),
            mentions=pl.col("text").str.count_matches(r"(^|\W)@\w").sum(),
        )
    )
    table = users.to_frame().join(written.collect(), "user_id", "left", maintain_order="left")
    counts = ["followers", "following"]
    table = table.with_columns(pl.lit(None, pl.Float64).alias(name) for name in counts)
    if directed is not None:
        rank, adjacency = pagerank(directed), binary(directed)
        # Users in the same position differ only by rounding, and are on the same side of the cut.
        influential = rank > np.quantile(rank, _INFLUENTIAL) * (1 + _TOLERANCE)
        table = table.with_columns(
            followers=adjacency.sum(axis=0, dtype=float),
            following=adjacency.sum(axis=1, dtype=float),
            pagerank=rank,
            influential_followers=(adjacency.T @ influential).astype(int),
        )
    if accounts is not None:
        table = table.update(
            accounts.select("user_id", *counts).unique("user_id", keep="last"), "user_id"
        )
    return table.with_columns(follower_ratio=pl.col("followers") / pl.col("following").clip(1))


def pagerank(adjacency: sparse.csr_array) -> np.ndarray:
    passes = scale_rows(adjacency, reciprocal(adjacency.sum(axis=1)))
    passes = with_values(passes, passes.data.astype(float)).T  # or each product would convert it
    rank, change = np.full(adjacency.shape[0], 1 / adjacency.shape[0]), 1.0
    while change > _TOLERANCE:
        passed = _DAMPING * (passes @ rank)
        passed += (1 - passed.sum()) / len(rank)
        rank, change = passed, np.abs(passed - rank).sum()
    return rank
