"""What changed since an earlier scoring: in the scores, and in the inputs."""

from pathlib import Path

import numpy as np
import polars as pl

from riskweave.artifacts.data import Scan
from riskweave.artifacts.outcomes import InputError, Noted

_LEVELS = np.linspace(0, 1, 101)
_DRIFTED = 0.15


def list_changes(
    scores: pl.DataFrame, before: pl.DataFrame, same_model: bool
) -> Noted[pl.DataFrame]:
    """The newly flagged, then the largest moves. A new account has no `risk_before`."""
    earlier = before.select("user_id", risk_before="risk", was=pl.col("label") == "risky")
    both = scores.select("user_id", "risk", "label").join(
        earlier, "user_id", "left", maintain_order="left"
    )
    changes = both.with_columns(
        change=pl.col("risk") - pl.col("risk_before"),
        newly_flagged=(pl.col("label") == "risky") & ~pl.col("was").fill_null(False),
    )
    cleared = changes.filter("was", label="safe").height
    changes = changes.drop("was").sort(
        "newly_flagged",
        pl.col("change").abs().fill_null(pl.col("risk")),
        descending=True,
        maintain_order=True,
    )
    note = (
        f"since the earlier run: {changes['newly_flagged'].sum():,} newly "
        f"flagged, {cleared:,} no longer, "
        f"{changes['risk_before'].null_count():,} new account(s)"
    )
    return Noted(changes, [note + ("" if same_model else "; the model differs too")])


def profile_inputs(tables: dict[str, Scan], scores: pl.DataFrame) -> pl.DataFrame:
    """The percentiles of each measure, which is all that a later run needs in order to compare."""

    def count(rows: Scan, column: str) -> pl.Series:
        return rows.lazy().group_by(column).len().collect()["len"]

    measures = {"risk": scores["risk"]}
    if (posts := tables.get("posts")) is not None:
        lengths = posts.lazy().select(pl.col("text").str.len_chars()).collect()["text"]
        measures |= {"posts per user": count(posts, "user_id"), "characters per post": lengths}
    if (edges := tables.get("edges")) is not None:
        measures |= {f"edges per {end}": count(edges, end) for end in ("source", "target")}
    if (features := tables.get("features")) is not None:
        columns = features.lazy().drop("user_id").collect()
        measures |= {f"feature {column.name}": column.drop_nulls() for column in columns}
    rows = [
        (n, len(v), v.mean(), np.quantile(v.to_numpy(), _LEVELS).tolist())
        for n, v in measures.items()
        if len(v)
    ]
    return pl.DataFrame(rows, ["measure", "count", "mean", "percentiles"], orient="row")


def read_profile(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes()).select("measure", "count", "mean", "percentiles")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not from `riskweave score`") from error


def measure_drift(now: pl.DataFrame, before: pl.DataFrame) -> Noted[pl.DataFrame]:
    """`distance` is Kolmogorov and Smirnov's, from 0 to 1. A measure that one side lacks has 1."""
    both = now.join(
        before, "measure", "full", suffix="_before", coalesce=True, maintain_order="left_right"
    )

    def distance(first: list[float] | None, second: list[float] | None) -> float:
        if not first or not second:
            return 1.0
        below = [np.searchsorted(side, first + second, "right") for side in (first, second)]
        return float(np.abs(below[0] - below[1]).max() / len(_LEVELS))

    found = pl.Series(
        [distance(*pair) for pair in both.select("percentiles", "percentiles_before").iter_rows()]
    )
    drift = both.drop("percentiles", "percentiles_before").with_columns(
        distance=found, drifted=found >= _DRIFTED
    )
    drifted = drift.filter("drifted")["measure"]
    return Noted(
        drift, [f"drift in: {', '.join(drifted)}" if len(drifted) else "no drift in the inputs"]
    )
