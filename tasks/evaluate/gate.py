"""Whether a retrained model may replace the current one."""

import zlib

import polars as pl

from ...artifacts.data import FusedScores
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..label.folds import FEWEST_FOLDS
from .metrics import ranking_metrics

_ONE_IN = 5


@cached_task
def choose_holdout(labels: pl.DataFrame) -> pl.DataFrame:
    """Hold out a fifth of the ids: the same in every release, as stored models depend on it."""
    held = pl.Series([zlib.crc32(user.encode()) % _ONE_IN == 0 for user in labels["user_id"]])
    for part, least in ((held, 1), (~held, FEWEST_FOLDS)):
        risky = labels["label"].filter(part)
        if min(risky.sum(), (~risky).sum()) < least:
            raise Skip("there are too few labels to hold some out")
    return labels.filter(held).select("user_id")


@cached_task
def compare_models(
    current: FusedScores | None,
    challenger: FusedScores,
    users: pl.Series,
    labels: pl.DataFrame,
    held: pl.DataFrame,
) -> tuple[bool, str]:
    if current is None:
        return True, "the current model cannot read this data, so this one replaces it"
    tested = labels.join(held, "user_id", "semi")
    at = positions(tested["user_id"], users)
    y, at = tested["label"].to_numpy()[at >= 0], at[at >= 0]
    if y.all() or not y.any():
        return False, "the held-out users all have one label, so the current model stays"
    old, new = (ranking_metrics(y, v.risk[at])["roc_auc"] for v in (current, challenger))
    verdict = "replaces the current one" if new >= old else "is worse, so the current one stays"
    return (
        new >= old,
        f"this model {verdict}: ROC AUC {new:.3f} against {old:.3f} on {len(y):,} held-out users",
    )
