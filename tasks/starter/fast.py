"""The fast model, which reads every post.

A word's vector is the sum of its hashed features' embeddings. The mean and the maximum of a
window's word vectors go through one hidden layer to the logits.
"""

import numpy as np

from ...artifacts.codec import artifact
from ..numerics.kernels import kernel
from .words import Words

WIDTH = 16


@artifact("starter-fast-model")
class FastModel:
    embeddings: np.ndarray
    """int8, of shape (a power of two, `WIDTH`). Their scale is part of `hidden`."""
    hidden: np.ndarray
    """(2 * `WIDTH` + 1, hidden units). The last row is the bias, as in `output`."""
    output: np.ndarray

    def predict(self, words: Words) -> np.ndarray:
        """The logits of each window."""
        return _forward(*words[:3], self.embeddings, self.hidden, self.output)


@kernel()
def _forward(
    window_bounds: np.ndarray,
    feature_bounds: np.ndarray,
    features: np.ndarray,
    embeddings: np.ndarray,
    hidden: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    logits = np.zeros((len(window_bounds) - 1, output.shape[1]), np.float32)
    vector, pooled = np.zeros(WIDTH, np.int32), np.zeros(2 * WIDTH + 1, np.float32)
    units = np.zeros(len(output), np.float32)
    for window in range(len(logits)):
        first, last = window_bounds[window], window_bounds[window + 1]
        pooled[:] = 0
        for word in range(first, last):
            vector[:] = 0
            for feature in range(feature_bounds[word], feature_bounds[word + 1]):
                row = features[feature] & (len(embeddings) - 1)
                for i in range(WIDTH):
                    vector[i] += embeddings[row, i]
            for i in range(WIDTH):
                pooled[i] += np.float32(vector[i]) / np.float32(last - first)
                pooled[WIDTH + i] = max(pooled[WIDTH + i], np.float32(vector[i]))
        units[:] = 0
        pooled[-1] = units[-1] = 1
        for i in range(len(pooled)):
            for unit in range(hidden.shape[1]):
                units[unit] += pooled[i] * hidden[i, unit]
        for unit in range(len(units)):
            for i in range(output.shape[1]):
                logits[window, i] += max(units[unit], np.float32(0)) * output[unit, i]
    return logits
