"""Finding feature columns that copy the label, by their values.

A column is a copy if a simple rule reads the label off it with almost no mistakes, on more labels
than chance explains. The rules cover a renamed, inverted or recoded label, and a column that is
filled, or other than zero, for one class only.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ...artifacts.data import Folds, ViewScores
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from ..ingest.lookup import positions

# The mistakes that a copy may have, as shares of all labels and of the rarer class.
_WRONG_OF_ALL, _WRONG_OF_RARER = 0.02, 0.15
# The accepted chance that any column of a table of noise is taken for a copy.
_FALSE_ALARMS = 0.001
# A strong, honest measure often sorts this many users perfectly. So they earn a column no
# mistakes, and rules that are fitted freely need as many in each class.
_FEW_LABELS = 50
_FEW_CODES, _MOST_CODES = 4, 10


@cached_task
def find_label_copies(
    features: pl.DataFrame | None, labels: pl.DataFrame, users: pl.Series, folds: Folds
) -> Noted[list[list[str]]]:
    """The columns that copy the label: judged by all labels, then without each fold's in turn."""
    found: list[list[str]] = [[] for _ in range(folds.count + 1)]
    if features is None:
        return Noted(found, [])
    labelled = folds.fold >= 0
    ids, y, fold = users.filter(labelled), folds.label[labelled], folds.fold[labelled]
    rows = pl.Series(positions(ids, features["user_id"])).replace(-1, None)
    # Reviewers' verdicts came later than the column, and must not hide that it copies the rest.
    reviewed = positions(ids, labels.drop_nulls("reviewed_at")["user_id"]) >= 0
    groups = [np.ones(len(ids), bool), *([~reviewed] if reviewed.any() else [])]
    for column in features.drop("user_id"):
        values, codes = np.unique(column.gather(rows).to_numpy(), return_inverse=True)
        cells = 2 * codes + y
        for hidden, names in enumerate(found, -1):
            tables = (
                np.bincount(cells[group & (fold != hidden)], minlength=2 * len(values))
                for group in groups
            )
            limit = _FALSE_ALARMS / (features.width - 1) / len(groups)
            if any(_is_copy(values, table.reshape(-1, 2), limit) for table in tables):
                names.append(column.name)
    return Noted(found, _describe(found))


@cached_task
def combine_folds(scores: ViewScores, by_fold: list[ViewScores | None], folds: Folds) -> ViewScores:
    """`scores`, with everything that scores fold k taken from ``by_fold[k]``."""
    outputs = scores.outputs.copy()
    nested_oof = None if scores.nested_oof is None else scores.nested_oof.copy()
    for fold, own in enumerate(by_fold):
        rows = folds.fold == fold
        outputs[rows] = own.outputs[rows] if own else np.nan
        if nested_oof is not None:
            nested_oof[fold] = (
                own.nested_oof[fold] if own and own.nested_oof is not None else np.nan
            )
    return replace(scores, outputs=outputs, nested_oof=nested_oof)


def _describe(found: list[list[str]]) -> list[str]:
    notes = []
    for name in dict.fromkeys(name for names in found for name in names):
        folds, count = sum(name in names for names in found[1:]), len(found) - 1
        if name not in found[0]:
            how = f"nearly copies the label: it is used, except in {folds} of {count} folds"
        elif folds < count:
            how = (
                f"is not used: it copies the label. The training labels of {count - folds} of "
                f"{count} folds do not show that, so the held-out figures are too high"
            )
        else:
            how = "is not used: it copies the label"
        notes.append(f"feature column {name!r} {how}")
    return notes


def _is_copy(values: np.ndarray, counts: np.ndarray, limit: float) -> bool:
    """Whether the label can be read off a column.

    `counts` has the safe and the risky users at each of the sorted `values`; NaN comes last.
    """
    seen = counts.any(axis=1)
    values, counts = values[seen], counts[seen]
    splits = list(_splits(values, counts))
    return any(_chance(table) * tried * len(splits) < limit for table, tried in splits)


def _splits(values: np.ndarray, counts: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Each rule's two groups of users, as 2 x 2 counts, and from how many it was chosen."""

    def split(table: np.ndarray, side: np.ndarray) -> np.ndarray:
        inside = table[side].sum(axis=0)
        return np.array([inside, table.sum(axis=0) - inside])

    filled, many = ~np.isnan(values), counts.sum(axis=0).min() >= _FEW_LABELS
    for table in [counts] if filled.all() else [counts, counts[filled]]:
        if len(table) < 2:
            continue
        if len(table) <= (_MOST_CODES if many else _FEW_CODES):
            yield split(table, table[:, 1] > table[:, 0]), 2 ** (len(table) - 1)
        if len(table) > 2:  # one value, or none, stands for a class
            for commonest in set(table.argmax(axis=0)):
                yield split(table, np.arange(len(table)) == commonest), 1
    values, counts = values[filled], counts[filled]
    if len(values) > 2:
        gaps, order = np.diff(values), np.arange(len(values))
        at = gaps.argmax()
        if gaps[at] > max(values[at] - values[0], values[-1] - values[at + 1]):  # two tight bunches
            yield split(counts, order <= at), 1
        if counts.sum(axis=0).min() >= _FEW_LABELS:
            safe, risky = (np.flatnonzero(users) for users in counts.T)
            if safe[-1] < risky[0] or risky[-1] < safe[0]:
                yield split(counts, counts[:, 1] > 0), 1


def _chance(table: np.ndarray) -> float:
    """The p-value of Fisher's exact test if the two groups are nearly the two classes, else 1."""
    wrong = min(np.trace(table), table.sum() - np.trace(table))
    earned = _WRONG_OF_ALL * max(table.sum() - _FEW_LABELS, 0)
    if wrong > min(earned, _WRONG_OF_RARER * table.sum(axis=0).min()):
        return 1.0
    from scipy.stats import fisher_exact

    return float(fisher_exact(table).pvalue)
