"""Quality against the number of labels. Every point is measured on the same test users."""

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, Folds, FusedScores
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from .intervals import auc_interval
from .metrics import ranking_metrics


@cached_task
def draw_labels(
    labels: pl.DataFrame, users: pl.Series, folds: Folds, count: int, seed: int
) -> pl.DataFrame:
    """The labels of `count` random users. With the same seed, fewer are a part of more."""
    return labels.filter(
        pl.col("user_id").is_in(users.gather(_shuffle(folds, seed)[:count]).implode())
    )


@cached_task
def measure_point(
    fused: FusedScores, folds: Folds, count: int, most: int, seed: int
) -> pl.DataFrame:
    """Measure on the labelled users who are not among the `most` that are drawn."""
    rows = _shuffle(folds, seed)[most:]
    y, risk = folds.label[rows], fused.risk[rows]
    if y.all() or not y.any():
        return pl.DataFrame()
    low, high = auc_interval(y, np.zeros(len(y)), risk)
    about = {"labels": count, "draw": seed, "test_users": len(y)}
    return pl.DataFrame(
        about | ranking_metrics(y, risk) | {"roc_auc_low": low, "roc_auc_high": high}
    )


@cached_task
def join_points(points: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """The mean over the draws at each number of labels."""
    if not (measured := [point for point in points.values() if len(point)]):
        raise Skip("there are too few labels for a curve")
    by_count = pl.concat(measured).group_by("labels", maintain_order=True)
    return by_count.agg(
        pl.len().alias("draws"), pl.first("test_users"), pl.col(pl.Float64).mean()
    ).sort("labels")


def _shuffle(folds: Folds, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 1]).permutation(np.flatnonzero(folds.label != UNKNOWN))
