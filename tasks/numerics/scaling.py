"""Standardising inputs with the statistics of training users."""

import numpy as np

from ...artifacts.models import Scaler
from .kernels import kernel

_MOST_DEVIATIONS = np.float32(6)


def fit_scaler(x: np.ndarray) -> Scaler:
    mean, deviation = _describe(np.ascontiguousarray(x, np.float32))
    # A column that never varied in training can tell nothing, whatever it holds later.
    deviation[deviation < 1e-6] = np.inf
    return Scaler(mean.astype(np.float32), deviation.astype(np.float32))


def scale(scaler: Scaler, x: np.ndarray) -> np.ndarray:
    """Standardise the columns. A missing value becomes 0, the training mean."""
    scaled = np.subtract(x, scaler.mean, dtype=np.float32, order="C")
    scaled /= scaler.deviation
    _tame(scaled.reshape(-1))
    return scaled


@kernel()
def _describe(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, without its missing values."""
    known, mean, squares = np.zeros(x.shape[1]), np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for row in range(len(x)):
        for d in range(x.shape[1]):
            known[d] += x[row, d] == x[row, d]
            mean[d] += x[row, d] if x[row, d] == x[row, d] else 0
    known = np.maximum(known, 1)
    mean /= known
    for row in range(len(x)):
        for d in range(x.shape[1]):
            squares[d] += (x[row, d] - mean[d]) ** 2 if x[row, d] == x[row, d] else 0
    return mean, np.sqrt(squares / known)


@kernel()
def _tame(values: np.ndarray) -> None:
    for at in range(len(values)):
        value = values[at]
        values[at] = min(max(value, -_MOST_DEVIATIONS), _MOST_DEVIATIONS) if value == value else 0
