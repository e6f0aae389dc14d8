"""Labels, and the folds that keep them from the models that score their owners."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...artifacts.data import RISKY, SAFE, UNKNOWN, Folds, ViewScores
from ...artifacts.outcomes import InputError, Noted
from ..caching import cached_task
from ..ingest.lookup import positions

# One fold to test on, one to train the fusion on and one to train the views on.
FEWEST_FOLDS = 3
MOST_TRAINING_USERS = 50_000
_PRESUMED_PER_RISKY = 3


@cached_task
def assign_folds(
    labels: pl.DataFrame | None, users: pl.Series, count: int, seed: int
) -> Noted[Folds]:
    """Make folds with equal shares of risky, safe and borderline users."""
    if labels is None:
        unknown = np.full(len(users), UNKNOWN, np.int8)
        return Noted(Folds(unknown, unknown, np.zeros(len(users), bool)), [])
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
    if 0 < min(risky, safe) < count:
        count = max(min(risky, safe), FEWEST_FOLDS)
        notes += [f"only {count} users have the rarer label, so there are {count} folds"] * (
            count == min(risky, safe)
        )
    if rules := labels["rule"].filter(labels["rule"] != "").unique().sort().to_list():
        notes.append(
            f"labels were made by rule ({', '.join(rules)}): every figure here measures agreement "
            "with that rule, not real risk"
        )
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.flatnonzero(label != UNKNOWN))
    order = order[np.lexsort((borderline[order], label[order]))]
    fold = np.full(len(users), -1, np.int8)
    fold[order] = np.arange(len(order)) % count
    enough = count_training_users(count)
    sampled = rng.random(len(users)) < enough / len(order) if len(order) > enough else None
    return Noted(Folds(label, fold, borderline, sampled), notes)


@cached_task
def require_both_labels(folds: Folds, given: pl.DataFrame) -> Folds:
    """Refuse labels that are too few to train on without the starter model."""
    safe, risky = folds.sizes
    if min(safe, risky) < FEWEST_FOLDS:
        strangers = len(given) - safe - risky
        raise InputError(
            f"this needs at least {FEWEST_FOLDS} risky and {FEWEST_FOLDS} safe users, and the "
            f"labels give {risky} risky and {safe} safe"
            + f"; {strangers:,} labelled user(s) are in no other table"
            * bool(strangers)
        )
    return folds


def count_training_users(folds: int) -> int:
    """So many labelled users fill a training sample even with one of the `folds` hidden."""
    return MOST_TRAINING_USERS * folds // (folds - 1)


def count_presumed(folds: Folds) -> int:
    """How many users to presume safe: none unless over two thirds of the labels are risky."""
    safe, risky = folds.sizes
    return _PRESUMED_PER_RISKY * max(risky - 2 * safe, 0) if risky >= FEWEST_FOLDS else 0


@cached_task
def presume_safe(folds: Folds, starter: ViewScores, seed: int) -> Noted[Folds]:
    """Add unlabelled users whose posts look harmless as safe ones, for training only.

    A list of banned accounts names few or no safe ones, and would teach that everyone is risky.
    """
    harmless = np.flatnonzero((folds.label == UNKNOWN) & (starter.outputs[:, 0] < 0.5))
    chosen = np.random.default_rng(seed).permutation(harmless)[: count_presumed(folds)]
    label, fold = folds.label.copy(), folds.fold.copy()
    label[chosen], fold[chosen] = SAFE, np.arange(len(chosen)) % folds.count
    note = (
        f"nearly all labels are risky, so training took {len(chosen):,} unlabelled accounts "
        "with harmless posts as safe"
    )
    return Noted(replace(folds, label=label, fold=fold), [note] if len(chosen) else [])
