"""Weights in 8 bits, token embeddings in 4, and a linear layer that computes in integers."""

from functools import lru_cache

import numpy as np

from ...artifacts.codec import artifact
from ..numerics.integer_product import ROWS, multiply, pack
from ..numerics.kernels import kernel

# The 16 values that represent a standard normal variable with the least squared error (Max 1960).
_HALF = np.array([0.128, 0.388, 0.657, 0.942, 1.256, 1.618, 2.069, 2.733], np.float32)
_LEVELS = np.concatenate([-_HALF[::-1], _HALF])
_PAIRS = np.stack([np.repeat(_LEVELS, 16), np.tile(_LEVELS, 16)], axis=1)
_LARGEST_INPUT = np.float32(2047)  # 8,000 products with a weight fit into 32 bits


@artifact("starter-embeddings")
class Embeddings:
    codes: np.ndarray
    """Two 4-bit values in each byte."""
    scales: np.ndarray
    mean: np.ndarray

    @classmethod
    def quantise(cls, vectors: np.ndarray) -> Embeddings:
        centred = vectors - (mean := vectors.mean(axis=0))
        scales = np.sqrt((centred**2).mean(axis=1, keepdims=True)).clip(1e-6).astype(np.float16)
        codes = np.digitize(centred / scales, (_LEVELS[1:] + _LEVELS[:-1]) / 2).astype(np.uint8)
        return cls(codes[:, ::2] * 16 + codes[:, 1::2], scales, mean)

    def look_up(self, tokens: np.ndarray) -> np.ndarray:
        values = _PAIRS.take(self.codes[tokens], axis=0).reshape(len(tokens), len(self.mean))
        return values * self.scales[tokens].astype(np.float32) + self.mean


@artifact("starter-linear")
class Linear:
    """A layer whose result for one row does not depend on the other rows.

    Each input row has a scale of its own, and sums of integers are exact in any order.
    """

    weights: np.ndarray
    """int8, of shape (inputs, outputs)."""
    scales: np.ndarray
    bias: np.ndarray

    @classmethod
    def quantise(cls, weights: np.ndarray, bias: np.ndarray) -> Linear:
        """From float weights of shape (outputs, inputs)."""
        scales = np.abs(weights).max(axis=1).clip(1e-9) / np.float32(127)
        return cls(np.ascontiguousarray(np.rint(weights.T / scales), np.int8), scales, bias)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        rounded, scales = _quantise_rows(inputs)
        return _rescale(multiply(rounded, _packed(self)), scales, self.scales, self.bias)


@lru_cache(maxsize=128)
def _packed(layer: Linear) -> np.ndarray:
    return pack(layer.weights)


@kernel()
def _quantise_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rounded = np.zeros((-(-len(values) // ROWS) * ROWS, values.shape[1]), np.int16)
    scales = np.empty(len(values), np.float32)
    # Positive floats are ordered as their bits are, and a maximum of integers is vectorised.
    bits, largest = values.view(np.int32), scales.view(np.int32)
    for row in range(len(values)):
        top = np.int32(1 << 28)  # tiny, but safe to divide by
        for i in range(values.shape[1]):
            top = max(top, np.int32(bits[row, i] & 0x7FFFFFFF))
        largest[row] = top
        factor = _LARGEST_INPUT / scales[row]
        for i in range(values.shape[1]):
            rounded[row, i] = np.int32(np.rint(values[row, i] * factor))
    return rounded, scales / _LARGEST_INPUT


@kernel()
def _rescale(
    sums: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    values = np.empty((len(row_scales), len(bias)), np.float32)
    for row in range(len(values)):
        scale = row_scales[row]
        for i in range(len(bias)):
            values[row, i] = np.float32(sums[row, i]) * scale * column_scales[i] + bias[i]
    return values
