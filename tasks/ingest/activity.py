"""How much and in what manner each user posts, beside their numeric features."""

import numpy as np
import polars as pl

from ...artifacts.data import Vectors
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..numerics.matrices import signed_log
from .features import align_features
from .lookup import positions
from .privacy import REPOST

_COUNTS = ["followers", "following", "statuses", "listed", "verified"]
_TEXT, _TIME = pl.col("text"), pl.col("created_at")
# Saved models depend on this order. Hours of the day are left out: they would give away origin.
_PER_POST = {
    "length": _TEXT.str.len_chars(),
    "replies": pl.col("reply_to").is_not_null(),
    "retweets": _TEXT.str.contains(REPOST),
    "links": _TEXT.str.contains("http", literal=True),
    "mentions": _TEXT.str.contains("@", literal=True),
    "hashtags": _TEXT.str.contains("#", literal=True),
    "questions": _TEXT.str.contains("?", literal=True),
    "shouting": _TEXT.str.contains(r"!|\p{Lu}{4}"),
}
_PER_USER = {
    "posts": pl.len(),
    "threads": pl.col("thread_id").drop_nulls().n_unique(),
    "days": (_TIME.max() - _TIME.min()).dt.total_seconds() / 86400,
    "longest": pl.col("length").max(),
    **{name: pl.col(name).mean() for name in _PER_POST},
}


@cached_task
def describe_activity(posts: pl.DataFrame, users: pl.Series) -> Vectors:
    """The first column is the log of the number of posts."""
    table = posts.with_columns(**_PER_POST).group_by("user_id").agg(**_PER_USER)
    values = np.full((len(users), len(_PER_USER)), np.nan, np.float32)
    values[positions(table["user_id"], users)] = signed_log(table.drop("user_id").to_numpy())
    return Vectors.with_gaps(values)


@cached_task
def describe_accounts(accounts: pl.DataFrame, users: pl.Series) -> Vectors:
    """The counts in the users table. Its other fields may say who someone is, and are not read."""
    counts = align_features(accounts, _COUNTS, users)
    if not counts.present.any():
        raise Skip("the users table has no follower or post counts")
    return counts


@cached_task
def choose_profile(parts: dict[str, Vectors]) -> dict[str, int]:
    """The width of each part that the training data has."""
    return {name: part.values.shape[1] for name, part in parts.items()}


@cached_task
def join_profile(parts: dict[str, Vectors], widths: dict[str, int], users: pl.Series) -> Vectors:
    """The parts side by side, as `widths` has them; NaN for one that this dataset lacks."""
    blank = {
        name: np.full((len(users), width), np.nan, np.float32) for name, width in widths.items()
    }
    columns = [parts[name].values if name in parts else blank[name] for name in widths]
    values = np.hstack([np.empty((len(users), 0), np.float32), *columns])
    return Vectors.with_gaps(values)
