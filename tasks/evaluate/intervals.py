"""Confidence intervals for a mean ROC AUC over folds, by DeLong's method (1988)."""

import numpy as np

_Z = 1.96


def auc_interval(y: np.ndarray, fold: np.ndarray, risk: np.ndarray) -> tuple[float, float]:
    """The 95% interval. It is no narrower than so few users allow, even if none is misplaced."""
    auc, variance = compare_rankings(y, fold, risk, np.zeros(len(y)))
    auc, rarer = auc + 0.5, min(y.sum(), len(y) - y.sum())
    margin = max(_Z * variance**0.5, 1.5 / rarer)
    return float(max(auc - margin, 0)), float(min(auc + margin, 1))


def difference_interval(
    y: np.ndarray, fold: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[float, float, float]:
    """The first's AUC less the second's on the same users, and the ends of its 95% interval."""
    difference, variance = compare_rankings(y, fold, first, second)
    return difference, difference - _Z * variance**0.5, difference + _Z * variance**0.5


def compare_rankings(
    y: np.ndarray, fold: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[float, float]:
    """The mean over folds of the difference in AUC, and its variance."""
    placed, means, risky = np.zeros(len(y)), [], y.astype(bool)
    for rows in (fold == k for k in np.unique(fold)):
        placed[rows] = _place(risky[rows], first[rows]) - _place(risky[rows], second[rows])
        means.append(placed[rows & risky].mean())
    variance = sum(placed[own].var(ddof=1) / own.sum() for own in (risky, ~risky) if own.sum() > 1)
    return float(np.mean(means)), float(variance)


def _place(risky: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """For each user, the share of the other class that they are rightly ordered against."""

    def share_below(others: np.ndarray) -> np.ndarray:
        ranks = (np.searchsorted(np.sort(others), risk, side) for side in ("left", "right"))
        return np.add(*ranks) / (2 * len(others))

    return np.where(risky, share_below(risk[~risky]), 1 - share_below(risk[risky]))
