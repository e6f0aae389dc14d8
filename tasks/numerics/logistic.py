"""Logistic regression on a few dense columns, by Newton's method."""

import numpy as np
from scipy.special import expit

from ...artifacts.models import Linear
from .scaling import fit_scaler, scale, weigh_scaled

_MOST_STEPS, _LONGEST_STEP, _TOLERANCE = 25, 2.0, 1e-3


def fit_linear(x: np.ndarray, y: np.ndarray, penalty: float) -> Linear:
    """Fit a ridge logistic regression on standardised columns."""
    scaler = fit_scaler(x)
    centre = np.append(np.zeros(x.shape[1]), np.log(y.mean() / (1 - y.mean())))
    weights = fit_logistic(
        scale(scaler, x), y, centre, np.append(np.full(x.shape[1], penalty), 0.1)
    )
    return Linear(scaler, weights[:-1].astype(np.float32), float(weights[-1]))


def apply_linear(model: Linear, x: np.ndarray) -> np.ndarray:
    """Predict each row's log-odds."""
    return weigh_scaled(model.scaler, x, model.weights) + model.bias


def fit_logistic(
    x: np.ndarray,
    y: np.ndarray,
    centre: np.ndarray,
    penalty: np.ndarray,
    floor: np.ndarray | None = None,
) -> np.ndarray:
    """Fit a logistic regression whose weights have a prior mean, and may have a lower bound.

    The weights, intercept last, under a normal prior: mean `centre`, precision `penalty`.
    """
    x, weights = np.column_stack([x, np.ones(len(x), x.dtype)]), centre.astype(np.float64)
    for _ in range(_MOST_STEPS):
        p = expit(x @ weights.astype(x.dtype))
        gradient = x.T @ (p - y) + penalty * (weights - centre)
        rooted = x * np.sqrt(p * (1 - p))[:, None]
        curvature = rooted.T @ rooted + np.diag(penalty)
        goal = weights - np.linalg.solve(curvature, gradient)
        if floor is not None and (goal < floor).any():
            from scipy.optimize import nnls

            root = np.linalg.cholesky(curvature).T
            goal = floor + nnls(root, root @ (goal - floor))[0]
        longest = np.abs(goal - weights).max()
        weights += (goal - weights) / max(longest / _LONGEST_STEP, 1)
        if longest < _TOLERANCE:
            break
    return weights
