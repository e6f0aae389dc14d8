"""What changed since an earlier scoring: in the scores, and in the inputs."""

from pathlib import Path

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import InputError, Noted
from ..caching import cached_task
from ..influence.tables import read_scores
from .decision import DecisionParams, decide

_LEVELS = np.linspace(0, 1, 101)
_DRIFTED = 0.15
# The views' single-precision sums depend a little on which users are scored together.
_ROUNDING = 1e-5


@cached_task
def make_baseline(table: pl.DataFrame, model: str) -> pl.DataFrame:
    """What a later scoring compares with: a scoring's flags, or a run's saved model's risks."""
    return table.with_columns(model=pl.lit(model))


@cached_task
def read_baseline(path: Path, params: DecisionParams) -> pl.DataFrame:
    """The earlier risks and flags.

    A scoring's are those that it reported. A run's were never reported, and are decided here as
    the present ones are, so that another threshold or budget does not pass for a change.
    """
    try:
        earlier = pl.read_parquet(path.read_bytes())
        if "label" not in earlier.columns:
            risks = earlier.with_columns(threshold=params.threshold or pl.col("threshold"))
            earlier = decide(risks, params.review_budget).with_columns(earlier["model"])
        return earlier.select("user_id", "risk", "label", "model")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not from `riskweave run` or `riskweave score`") from error


@cached_task
def read_old_scores(path: Path, model: str | None) -> pl.DataFrame:
    """The scores of release 0.2.0, which wrote no baseline."""
    scores = read_scores(path)
    if scores["known_label"].count():
        raise InputError(
            f"{path.parent} has only a run's held-out risks, which a saved model's cannot be "
            "compared with: score the earlier data with its model, and compare with that folder"
        )
    return scores.with_columns(model=pl.lit(model, pl.String))


@cached_task
def list_changes(scores: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """The newly flagged, then the largest moves. A new account has no `risk_before`."""
    change = pl.col("risk") - pl.col("risk_before")
    earlier = before.select("user_id", risk_before="risk", was=pl.col("label") == "risky")
    both = scores.select("user_id", "risk", "label").join(
        earlier, "user_id", "left", maintain_order="left"
    )
    changes = both.with_columns(
        change=pl.when(change.abs() < _ROUNDING).then(0.0).otherwise(change),
        newly_flagged=pl.col("label").eq_missing("risky") & ~pl.col("was").fill_null(False),
        no_longer_flagged=pl.col("label").eq_missing("safe") & pl.col("was").fill_null(False),
    )
    size = pl.col("change").abs().fill_null(pl.col("risk"))
    return changes.drop("was").sort("newly_flagged", size, descending=True, maintain_order=True)


@cached_task
def list_gone(scores: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """The accounts that the data no longer has, the riskiest first."""
    gone = before.join(scores, "user_id", "anti").sort(-pl.col("risk"), "user_id")
    return gone.select(
        "user_id", risk_before="risk", was_flagged=pl.col("label").eq_missing("risky")
    )


@cached_task
def summarise_changes(
    changes: pl.DataFrame, gone: pl.DataFrame, before: Scan, model: str
) -> Noted[bool]:
    """Note how many accounts are newly flagged, no longer flagged, new or gone."""
    note = (
        f"since the earlier run: {changes['newly_flagged'].sum():,} newly "
        f"flagged, {changes['no_longer_flagged'].sum():,} no longer, "
        f"{changes['risk_before'].null_count():,} new account(s)"
    )
    if len(gone):
        note += (
            f", {len(gone):,} gone from the data ({gone['was_flagged'].sum():,} of them flagged)"
        )
    if before.lazy().select(pl.col("model").ne_missing(model).any()).collect().item():
        note += "; the model differs too"
    return Noted(True, [note])


@cached_task
def profile_inputs(tables: dict[str, Scan], risks: Scan) -> pl.DataFrame:
    """The percentiles of each measure, which is all that a later run needs in order to compare."""

    def count(rows: Scan, column: str) -> pl.Series:
        hashes = rows.lazy().select(pl.col(column).hash()).collect().to_series()
        return pl.Series(np.unique(hashes.to_numpy(), return_counts=True)[1])

    measures = {"risk": risks.lazy().select("risk").collect().to_series()}
    if (posts := tables.get("posts")) is not None:
        lengths = posts.lazy().select(pl.col("text").str.len_chars()).collect()["text"]
        measures |= {"posts per user": count(posts, "user_id"), "characters per post": lengths}
    if (edges := tables.get("edges")) is not None:
        measures |= {f"edges per {end}": count(edges, end) for end in ("source", "target")}
    if (features := tables.get("features")) is not None:
        columns = features.lazy().drop("user_id").collect()
        measures |= {f"feature {column.name}": column.drop_nulls() for column in columns}
    rows = [
        (
            n,
            len(v),
            v.mean(),
            np.quantile(np.sort(v.to_numpy()), _LEVELS, overwrite_input=True).tolist(),
        )
        for n, v in measures.items()
        if len(v)
    ]
    return pl.DataFrame(rows, ["measure", "count", "mean", "percentiles"], orient="row")


@cached_task
def read_profile(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes()).select("measure", "count", "mean", "percentiles")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not from `riskweave run` or `riskweave score`") from error


@cached_task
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
        drift,
        [
            f"drift in: {', '.join(map(repr, drifted))}"
            if len(drifted)
            else "no drift in the inputs"
        ],
    )
