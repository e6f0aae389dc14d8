"""Labels, and the folds that keep them from the models that score their owners."""

import numpy as np
import polars as pl

from ...artifacts.data import RISKY, SAFE, UNKNOWN, Folds
from ...artifacts.outcomes import InputError, Noted
from ..caching import cached_task
from ..ingest.users import positions

# One fold to test on, one to train the fusion on and one to train the views on.
FEWEST_FOLDS = 3


@cached_task
def assign_folds(labels: pl.DataFrame, users: pl.Series, count: int, seed: int) -> Noted[Folds]:
    """Folds with equal shares of risky, safe and borderline users."""
    at = positions(labels["user_id"], users)
    known, notes = at >= 0, []
    if not known.all():
        stranger = labels["user_id"].filter(~known)[0]
        notes.append(
            f"{(~known).sum():,} label(s) set aside: the user is in no other table ({stranger!r})"
        )
    label = np.full(len(users), UNKNOWN, np.int8)
    label[at[known]] = labels["label"].to_numpy()[known]
    borderline = np.zeros(len(users), bool)
    borderline[at[known]] = labels["borderline"].to_numpy()[known]

    risky, safe = int((label == RISKY).sum()), int((label == SAFE).sum())
    if min(risky, safe) < FEWEST_FOLDS:
        need = (
            f"training needs at least {FEWEST_FOLDS} risky and {FEWEST_FOLDS} safe users, "
            f"and the labels give {risky} risky and {safe} safe"
        )
        raise InputError("; ".join([need, *notes]))
    if min(risky, safe) < count:
        count = min(risky, safe)
        notes.append(f"only {count} users have the rarer label, so there are {count} folds")
    if rules := labels["rule"].filter(labels["rule"] != "").unique().sort().to_list():
        notes.append(
            f"labels were made by rule ({', '.join(rules)}): every figure here measures agreement "
            "with that rule, not real risk"
        )
    order = np.random.default_rng(seed).permutation(np.flatnonzero(label != UNKNOWN))
    order = order[np.lexsort((borderline[order], label[order]))]
    fold = np.full(len(users), -1, np.int8)
    fold[order] = np.arange(len(order)) % count
    return Noted(Folds(label, fold, borderline), notes)
