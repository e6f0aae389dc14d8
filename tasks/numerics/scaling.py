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
    return _scale(*_plain(x, scaler.mean, scaler.deviation))


def weigh_scaled(scaler: Scaler, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``scale(scaler, x) @ weights``. Unlike with BLAS, no row's rounding depends on the others."""
    return _weigh(*_plain(x, scaler.mean, scaler.deviation, weights))


def _plain(x: np.ndarray, *per_column: np.ndarray) -> list[np.ndarray]:
    """The kernels check no bounds, and a model may come from a file."""
    if any(values.shape != x.shape[1:] for values in per_column):
        raise ValueError(f"the model was not trained on {x.shape[1]} columns")
    return [np.require(values, np.float32, ["C", "W"]) for values in (x, *per_column)]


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


@kernel(inline="always")
def _standardise(value: np.float32, mean: np.float32, deviation: np.float32) -> np.float32:
    value = (value - mean) / deviation
    return min(max(value, -_MOST_DEVIATIONS), _MOST_DEVIATIONS) if value == value else np.float32(0)


@kernel(error_model="numpy")
def _scale(x: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    scaled = np.empty_like(x)
    for row in range(len(x)):
        for d in range(x.shape[1]):
            scaled[row, d] = _standardise(x[row, d], mean[d], deviation[d])
    return scaled


@kernel(error_model="numpy", fastmath={"reassoc"})
def _weigh(
    x: np.ndarray, mean: np.ndarray, deviation: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    sums = np.empty(len(x), np.float32)
    for row in range(len(x)):
        total = np.float32(0)
        for d in range(x.shape[1]):
            total += _standardise(x[row, d], mean[d], deviation[d]) * weights[d]
        sums[row] = total
    return sums
