"""How far a run's scores can be trusted, from its out-of-fold scores."""

from typing import Any

import numpy as np

from ...artifacts.data import Folds, FusedScores, ViewScores
from ..caching import cached_task
from .intervals import auc_interval
from .metrics import count_by_risk, measure_ranking

_POINTS, _BINS = 100, 10


@cached_task
def measure_curves(
    fused: FusedScores, folds: Folds, baselines: dict[str, ViewScores]
) -> dict[str, Any]:
    """Measure the model and the baselines on the out-of-fold scores.

    A user of whom a baseline knows nothing gets its median score.
    """
    known = folds.fold >= 0
    y, scores = folds.label[known], {"model": fused.risk}
    for name, view in baselines.items():
        if not np.isnan(own := view.outputs[:, 0])[known].all():
            scores[name] = np.where(np.isnan(own), np.nanmedian(own[known]), own)
    bins = np.minimum((fused.risk[known] * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    risk, share = (
        np.bincount(bins, v)[counts > 0] / counts[counts > 0] for v in (fused.risk[known], y)
    )
    return {
        "held_out": measure_ranking(fused.risk, folds),
        "interval": auc_interval(y, folds.fold[known], fused.risk[known]),
        "labelled": [int((y == 0).sum()), int(y.sum())],
        "folds": folds.count,
        "methods": {
            n: measure_ranking(s, folds) | _precision_recall(y, s[known]) for n, s in scores.items()
        },
        "calibration": {
            "risk": risk.tolist(),
            "share": share.tolist(),
            "users": counts[counts > 0].tolist(),
        },
    }


def _precision_recall(y: np.ndarray, score: np.ndarray) -> dict[str, list[float]]:
    hits, flagged = map(np.cumsum, count_by_risk(y, score))
    at = np.unique(np.searchsorted(hits, np.linspace(0, 1, _POINTS + 1)[1:] * hits[-1]))
    return {
        "recall": (hits[at] / hits[-1]).round(4).tolist(),
        "precision": (hits[at] / flagged[at]).round(4).tolist(),
    }
