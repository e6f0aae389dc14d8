"""A transformer's layers other than the linear ones, for scoring without importing torch."""

import numpy as np

from ..numerics.kernels import kernel

# erf(x) is x times a ratio of these polynomials in x squared, highest power first (as in Eigen).
_ERF_ABOVE = np.array(
    [
        -2.72614226e-10,
        2.77068142e-8,
        -2.10102402e-6,
        -5.69250639e-5,
        -7.34990630e-4,
        -2.95459981e-3,
        -1.60960333e-2,
    ],
    np.float32,
)
_ERF_BELOW = np.array(
    [-1.45660718e-5, -2.13374055e-4, -1.68282697e-3, -7.37332917e-3, -1.42647391e-2], np.float32
)


@kernel(fastmath=True)
def layer_norm(states: np.ndarray, norm: np.ndarray) -> np.ndarray:
    """Standardise each row in place. `norm` holds the weights, then the biases."""
    width = np.float32(states.shape[1])
    for at in range(len(states)):
        row = states[at]
        mean = variance = np.float32(0)
        for i in range(len(row)):
            mean += row[i]
        mean /= width
        for i in range(len(row)):
            variance += (row[i] - mean) ** 2
        factor = np.float32(1) / np.sqrt(variance / width + np.float32(1e-12))
        for i in range(len(row)):
            row[i] = (row[i] - mean) * factor * norm[0, i] + norm[1, i]
    return states


@kernel(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def gelu(states: np.ndarray) -> np.ndarray:
    """In place."""
    values = states.reshape(-1)
    for i in range(len(values)):
        x = min(max(values[i] * np.float32(0.70710678), np.float32(-4)), np.float32(4))
        above = below = np.float32(0)
        for power in range(7):
            above = above * (x * x) + _ERF_ABOVE[power]
        for power in range(5):
            below = below * (x * x) + _ERF_BELOW[power]
        values[i] *= np.float32(0.5) + np.float32(0.5) * x * above / below
    return states


@kernel(fastmath=True, error_model="numpy")
def attend(projected: np.ndarray, lengths: np.ndarray, heads: int) -> np.ndarray:
    """Self-attention within each text. A row of `projected` is a query, a key and a value."""
    width = projected.shape[1] // 3
    size, start = width // heads, 0
    scale = np.float32(size**-0.5)
    attended = np.empty((len(projected), width), np.float32)
    for length in lengths:
        rows = projected[start : start + length]
        query = np.empty((length, size), np.float32)
        key, value = np.empty_like(query), np.empty_like(query)
        for at in range(0, width, size):
            for token in range(length):
                row = rows[token]
                for i in range(size):
                    query[token, i] = row[at + i] * scale
                    key[token, i] = row[width + at + i]
                    value[token, i] = row[2 * width + at + i]
            weights = query @ key.T
            for token in range(length):
                row = weights[token]
                top, total = row[0], np.float32(0)
                for i in range(length):
                    top = max(top, row[i])
                for i in range(length):
                    row[i] = _exp(row[i] - top)
                    total += row[i]
                for i in range(length):
                    row[i] /= total
            mixed = weights @ value
            for token in range(length):
                for i in range(size):
                    attended[start + token, at + i] = mixed[token, i]
        start += length
    return attended


@kernel(fastmath=True, inline="always")
def _exp(x: np.float32) -> np.float32:
    """For x up to 0, in a form that is vectorised: a Taylor series, raised to the 64th power."""
    x = max(x, np.float32(-30)) * np.float32(1 / 64)
    y = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
    for _ in range(6):
        y *= y
    return y
