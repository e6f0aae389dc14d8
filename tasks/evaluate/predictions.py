"""Test users' predictions beside their labels."""

from typing import Any

import polars as pl

from ...artifacts.data import Folds, FusedScores, ViewScores
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..fusion.base import Fusion, FusionParams
from ..fusion.decision import DecisionParams, decide, name_labels, tabulate_risks
from ..fusion.stacking import fuse_fold


@cached_task
def predict_fold(
    views: dict[str, ViewScores],
    folds: Folds,
    fold: int,
    kind: type[Fusion],
    params: FusionParams,
    decision: DecisionParams,
    seed: int,
    users: pl.Series,
    labels: pl.DataFrame,
) -> pl.DataFrame:
    fused = fuse_fold(views, folds, fold, kind, params, seed)
    return compare(users.filter(folds.fold == fold), fused, labels, decision)


@cached_task
def compare(
    users: pl.Series, fused: FusedScores, labels: pl.DataFrame, decision: DecisionParams
) -> pl.DataFrame:
    """The predictions for the users in `labels`. A review budget is spent on them alone."""
    risks = tabulate_risks(users, fused, None, decision)
    risks = risks.join(labels, "user_id", "semi", maintain_order="left")
    if risks.is_empty():
        return risks
    predicted = decide(risks, decision.review_budget).select("user_id", "risk", predicted="label")
    truth = labels.select("user_id", "borderline", label=name_labels(labels["label"].to_numpy()))
    return predicted.join(truth, on="user_id", maintain_order="left")


@cached_task
def gather_predictions(
    parts: dict[str, pl.DataFrame], keys: dict[str, dict[str, Any]]
) -> pl.DataFrame:
    """Put all predictions into one table.

    `keys` says which method, configuration and fold each part is.
    """
    tables = [
        part.select(*(pl.lit(value).alias(key) for key, value in keys[name].items()), pl.all())
        for name, part in parts.items()
        if len(part)
    ]
    if not tables:
        raise Skip("none of these methods gave a prediction for a labelled test user")
    return pl.concat(tables)
