"""From risks to the accounts that are put before a reviewer."""

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt

from ...artifacts.data import RISKY, SAFE, UNKNOWN, FusedScores, ViewScores
from ...artifacts.outcomes import Noted
from ...artifacts.params import Params
from ..caching import cached_task
from ..ingest.lookup import positions
from .base import Fusion, FusionParams, split_outputs

# Views disagree when one side alone multiplies the usual odds by e, and the other divides them so.
_CLEAR_LOG_ODDS = 1.0
_GAP = 1e-4


class DecisionParams(Params):
    threshold: float | None = Field(None, gt=0, lt=1)
    """Flag from this risk on. By default, the one with the best F1 on validation users."""
    review_budget: PositiveInt | None = None
    """Flag at most this many accounts that no person has labelled, whatever the threshold."""


@cached_task
def tabulate_risks(
    users: pl.Series, fused: FusedScores, labels: pl.DataFrame | None, params: DecisionParams
) -> pl.DataFrame:
    """All that `decide` reads.

    `lower_risk` is a user's risk without what location and the number of posts add. A user is
    `reviewed` if their label comes from a person and not from a rule.
    """
    known, reviewed = np.full(len(users), UNKNOWN), np.zeros(len(users), bool)
    if labels is not None:
        at = positions(users, labels["user_id"])
        known = np.where(at >= 0, labels["label"].to_numpy()[at], UNKNOWN)
        reviewed = (at >= 0) & (labels["rule"] == "").to_numpy()[at]
    return users.to_frame("user_id").with_columns(
        risk=fused.risk,
        lower_risk=np.minimum(fused.risk, fused.lower_risk),
        known_label=name_labels(known),
        reviewed=reviewed,
        threshold=pl.lit(params.threshold or fused.model.threshold, pl.Float64),
    )


@cached_task
def find_thresholds(risks: pl.DataFrame, budget: int | None) -> dict[str, float]:
    """The model's own threshold, and the one in force, which a review budget sets."""
    own = risks["threshold"][0]
    lower_risk = risks.filter(reviewed=False)["lower_risk"].to_numpy()
    if not budget or not len(lower_risk):
        return {"model": own, "in_force": own}
    ranked = np.append(np.sort(lower_risk)[::-1], 0)
    return {"model": own, "in_force": float(np.nextafter(ranked[min(budget, len(lower_risk))], 2))}


@cached_task
def decide(risks: pl.DataFrame, budget: int | None) -> pl.DataFrame:
    """Each user's final `risk` and their `label`, which is risky if they are flagged.

    Whoever has no view at all, or would fall short without location and volume, is held just below
    the threshold, in their order. A review budget passes over reviewed users, whose `label`
    stays empty.
    """
    thresholds = find_thresholds(risks, budget)
    passed_over = risks["reviewed"].to_numpy() & bool(budget)
    threshold = np.where(passed_over, thresholds["model"], thresholds["in_force"])
    risk, flagged = risks["risk"].to_numpy(), risks["lower_risk"].to_numpy() >= threshold
    return risks.select(
        "user_id",
        pl.Series(
            "risk", np.where(flagged, risk, np.minimum(risk, threshold * (1 - _GAP * (2 - risk))))
        ),
        name_labels(np.where(passed_over, UNKNOWN, flagged)).alias("label"),
        "known_label",
    )


def name_labels(labels: np.ndarray) -> pl.Series:
    names = {SAFE: "safe", RISKY: "risky"}
    return pl.Series(labels.astype(np.int8)).replace_strict(
        names, default=None, return_dtype=pl.String
    )


@cached_task
def find_disagreements(
    views: dict[str, ViewScores],
    aspects: dict[str, str],
    fused: FusedScores,
    kind: type[Fusion],
    params: FusionParams,
) -> np.ndarray:
    """Whose content alone and relations alone point clearly opposite ways, as a journalist's do."""

    def alone(aspect: str) -> np.ndarray:
        shown = (
            {n: v * (1 if aspects[n] == aspect else np.nan) for n, v in b.items()} for b in blocks
        )
        return np.concatenate([kind(params).log_odds(fused.model.fitted, b) for b in shown])

    blocks = split_outputs({name: view.outputs for name, view in views.items()})
    sides = np.array([alone("C"), alone("R")]) - alone("")
    return (sides.max(axis=0) > _CLEAR_LOG_ODDS) & (sides.min(axis=0) < -_CLEAR_LOG_ODDS)


@cached_task
def tabulate_scores(
    risks: pl.DataFrame, views: dict[str, ViewScores], disagree: np.ndarray, budget: int | None
) -> Noted[pl.DataFrame]:
    """One row per user, riskiest first."""
    columns = {f"score_{name}": view.outputs[:, 0] for name, view in views.items()}
    scores = decide(risks, budget).hstack(
        pl.DataFrame(columns | {"views_disagree": disagree}, nan_to_null=True)
    )
    flagged, among = scores.filter(label="risky").height, scores["label"].count()
    threshold = find_thresholds(risks, budget)["in_force"]
    if not budget:
        note = f"{flagged:,} of {among:,} accounts reach the threshold of {threshold:.3f}"
    elif among:
        note = (
            f"the review budget flags {flagged:,} of the {among:,} accounts not yet reviewed, "
            f"from a risk of {threshold:.3f}"
        )
    else:
        note = "the review budget flags nobody: every account has a label already"
    return Noted(scores.sort("risk", descending=True, maintain_order=True), [note])
