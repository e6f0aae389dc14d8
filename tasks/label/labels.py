"""From a rule's scores to labels, and the papers' two corrections by the network."""

from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from ...artifacts.outcomes import InputError, Noted
from ...artifacts.params import Params
from ..caching import cached_task
from ..fusion.flags import STARTER_THRESHOLD
from ..ingest.file_names import split_name
from ..ingest.lookup import positions
from ..numerics.matrices import binary
from ..topology.social import count_edges

_MAJORITY = 0.5
# IMMENSE's cut of 0.88 suits its own word vectors only. It made 7% of users risky.
_RISKY_SHARE = 0.07
_THRESHOLDS: dict[str | None, float] = {"keywords": _MAJORITY, "starter": STARTER_THRESHOLD}


class LabelParams(Params):
    rule: Literal["starter", "keywords", "sentiment", "similarity"] | None = None
    """Without one, the dataset's own labels are corrected."""
    keywords: str | None = None
    """A file of words or phrases, one per line or separated by commas."""
    reference: str | None = None
    """A text file of known risky content."""
    threshold: float | None = None
    """Risky above this score. By default the rule's own, or else see `share`."""
    share: float | None = Field(None, gt=0, lt=1)
    """Risky are this share of users, those with the highest scores."""
    gap: float = Field(0, ge=0, lt=1)
    """This share of the others, those nearest the cut, stays unlabelled."""
    borderline: bool = False
    """HURI: a risky user with mostly safe neighbours becomes safe and borderline."""
    neighbours: bool = False
    """IMMENSE: a safe user becomes risky if enough of those they follow are."""
    neighbour_share: float = Field(0.1, gt=0, le=1)
    """The share that is enough."""


def check_target(target: Path) -> None:
    """Refuse a folder in which another labels file would make `target` ambiguous."""
    for path in target.parent.iterdir():
        if split_name(path)[0] == "labels" and path != target:
            raise InputError(f"{path} holds labels that no rule made: choose another --out")


@cached_task
def cut_scores(scores: np.ndarray, users: pl.Series, params: LabelParams) -> pl.DataFrame:
    table = pl.DataFrame({"user_id": users, "score": scores.astype(float)}).drop_nans("score")
    if table.is_empty():
        raise InputError("no user has a post of their own that this rule can read")
    threshold, score = params.threshold, pl.col("score")
    if threshold is None and params.rule in _THRESHOLDS and not params.share:
        threshold = _THRESHOLDS[params.rule]
    elif threshold is None:
        # However low the rest, nobody is risky for a score that is not even positive.
        threshold = max(float(np.nanquantile(scores, 1 - (params.share or _RISKY_SHARE))), 0)
    safest = score.filter(score <= threshold).quantile(1 - params.gap, "linear")
    table = table.filter((score > threshold) | (score <= safest))
    return table.select(
        "user_id", label=score > threshold, borderline=False, rule=pl.lit(params.rule), score=score
    )


@cached_task
def correct_labels(
    labels: pl.DataFrame, edges: pl.DataFrame | None, users: pl.Series, params: LabelParams
) -> Noted[pl.DataFrame]:
    """Correct the labels by each user's neighbours.

    Both corrections read the labels as they were before either, so neither spreads further.
    """
    at, was_risky = positions(labels["user_id"], users), labels["label"].to_numpy()
    cleared = raised = np.zeros(len(labels), bool)
    if params.borderline or params.neighbours:
        if edges is None:
            raise InputError("the borderline and neighbours rules need an edges table")
        follows = binary(count_edges(edges, users))

        def share(graph: sparse.csr_array, marked: np.ndarray) -> np.ndarray:
            count = graph @ np.bincount(at[marked & (at >= 0)], minlength=len(users))
            return (count / np.maximum(np.diff(graph.indptr), 1))[at] * (at >= 0)

        if params.borderline:
            cleared = was_risky & (share(binary(follows + follows.T), ~was_risky) > _MAJORITY)
        if params.neighbours:
            raised = ~was_risky & (share(follows, was_risky) >= params.neighbour_share)
    risky = (was_risky & ~cleared) | raised
    rule = labels["rule"].replace("", "given").set(pl.Series(cleared), "borderline")
    table = labels.with_columns(
        label=pl.Series(np.where(risky, "risky", "safe")),
        borderline=(pl.col("borderline") | pl.Series(cleared)) & pl.Series(~raised),
        rule=rule.set(pl.Series(raised), "neighbours"),
    )
    counts = table.group_by("rule", "label").len().sort("rule", "label").iter_rows()
    return Noted(table, [f"{count:,} {label} by the rule {rule}" for rule, label, count in counts])
