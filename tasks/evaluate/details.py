"""What a publication reports beside the means: paired intervals, and errors by kind of user."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from .intervals import difference_interval
from .metrics import KEYS

_VOLUMES = {0: "0", 1: "1", 2: "2 to 9", 10: "10 or more"}
_GROUPS, _FEWEST = 12, 10


@cached_task
def compare_with_best(
    predictions: pl.DataFrame, metrics: pl.DataFrame, baselines: list[str]
) -> pl.DataFrame:
    """Each configuration's ROC AUC less the best baseline's, on the same users and folds."""
    ranked = metrics.sort("roc_auc", descending=True, maintain_order=True)
    if (rivals := ranked.filter(pl.col("method").is_in(baselines))).is_empty():
        raise Skip("there is no baseline to compare with")
    by_key, best = predictions.partition_by(KEYS, as_dict=True), rivals.select(KEYS).row(0)
    rival, rows = by_key[best].select("user_id", "fold", rival="risk"), []
    for key in ranked.select(KEYS).iter_rows():
        if key != best:
            both = by_key[key].join(rival, ["user_id", "fold"])
            columns = both.select(pl.col("label") == "risky", "fold", "risk", "rival")
            rows.append((*key[:2], best[0], *difference_interval(*(c.to_numpy() for c in columns))))
    if not rows:
        raise Skip("there is nothing to compare with the baseline")
    names = ["method", "configuration", "baseline", "roc_auc_difference", "low", "high"]
    return pl.DataFrame(rows, names, orient="row")


@cached_task
def describe_users(
    users: pl.Series, posts: Scan | None, scores: pl.DataFrame | None, members: pl.DataFrame | None
) -> pl.DataFrame:
    """Each user's band of volume, community and language, as far as the data has them."""
    table = users.to_frame("user_id")
    if posts is not None:
        authors = posts.lazy().select("user_id").collect()
        table = table.join(authors.group_by("user_id").len(), "user_id", "left")
        band = np.searchsorted(list(_VOLUMES), table["len"].fill_null(0), "right") - 1
        table = table.select("user_id", posts=pl.Series(list(_VOLUMES.values())).gather(band))
        if scores is not None:
            written = authors.hstack(scores).with_columns(pl.col("language").fill_null("unknown"))
            letters = written.group_by("user_id", "language").agg(pl.col("letters").sum())
            main = letters.sort("letters", "language").unique("user_id", keep="last")
            table = table.join(main.drop("letters"), "user_id", "left")
    if members is not None:
        first = members.unique("user_id", keep="first").select("user_id", "community")
        table = table.join(first, "user_id", "left")
    return table.sort("user_id")


@cached_task
def count_errors(predictions: pl.DataFrame, users: pl.DataFrame) -> pl.DataFrame:
    """The shares of safe users flagged and of risky ones missed, in each large enough group."""
    rows = predictions.join(users, "user_id", maintain_order="left").with_columns(
        everyone=pl.lit("all")
    )
    safe, flagged, tables = pl.col("label") == "safe", pl.col("predicted") == "risky", []
    for kind in ["everyone", *users.columns[1:]]:
        sizes = rows.drop_nulls(kind).group_by(kind).agg(pl.col("user_id").n_unique())
        largest = sizes.filter(pl.col("user_id") >= _FEWEST).sort(
            -pl.col("user_id").cast(int), kind
        )
        counted = rows.filter(pl.col(kind).is_in(largest[kind].head(_GROUPS).implode()))
        tables.append(
            counted.group_by("method", "configuration", grouping=pl.lit(kind), group=kind)
            .agg(
                safe=safe.sum(),
                safe_flagged=flagged.filter(safe).mean(),
                risky=(~safe).sum(),
                risky_missed=(~flagged).filter(~safe).mean(),
            )
            .sort("method", "configuration", "group")
        )
    return pl.concat(tables)
