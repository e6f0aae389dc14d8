"""Skip-gram with negative sampling (Mikolov et al., 2013), for words and for walks.

The settings are word2vec's own. All pairs of one window share their negative samples (Ji et al.,
2016), which keeps those rows in cache. One thread trains, so a seed fixes the result.
"""

import numpy as np

from ..numerics.kernels import kernel
from ..numerics.prefetching import prefetch
from ..numerics.simd import LANES, aligned_zeros, broadcast, load, store, sum_lanes

_NEGATIVES = 5
_FIRST_RATE, _LAST_RATE = 0.025, 0.0001
_FREQUENT_SHARE = 1e-3
_NOISE_POWER = 0.75
_LIMIT, _PER_UNIT = np.float32(8), np.float32(64)
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-8, 8, 2 * 8 * 64 + 1)))).astype(np.float32)
_SIGMOID[[0, -1]] = 0, 1


def train_skipgram(
    ids: np.ndarray,
    spans: np.ndarray,
    size: int,
    window: int,
    epochs: int,
    min_count: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Train skip-gram with negative sampling.

    The ids that occur at least `min_count` times, and a vector for each.

    Sentence ``i`` is ``ids[spans[i, 0]:spans[i, 1]]``, and may have any length.
    """
    rng, lengths = np.random.default_rng(seed), spans[:, 1] - spans[:, 0]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    text = ids[np.arange(bounds[-1]) + np.repeat(spans[:, 0] - bounds[:-1], lengths)]
    counts = np.bincount(text)
    vocabulary = np.flatnonzero(counts >= min_count)
    vectors, outputs = (aligned_zeros(len(vocabulary), size) for _ in range(2))
    vectors[:, :size] = (rng.random((len(vectors), size), np.float32) - 0.5) * np.float32(2 / size)
    if len(vocabulary):
        index = np.full(len(counts), -1, np.int32)
        index[vocabulary] = np.arange(len(vocabulary))
        counts = counts[vocabulary]
        rarity = _FREQUENT_SHARE * counts.sum() / counts
        mass = np.cumsum(counts**_NOISE_POWER)
        slots = max(16 * len(vocabulary), 1 << 16)
        noise = np.searchsorted(mass, (np.arange(slots) + 0.5) / slots * mass[-1]).astype(np.int32)
        keep = np.sqrt(rarity) + rarity
        _train(vectors, outputs, index[text], bounds, keep, noise, window, epochs, rng)
    return vocabulary, np.ascontiguousarray(vectors[:, :size])


@kernel(fastmath=True)
def _train(
    vectors: np.ndarray,
    outputs: np.ndarray,
    text: np.ndarray,
    bounds: np.ndarray,
    keep: np.ndarray,
    noise: np.ndarray,
    window: int,
    epochs: int,
    rng: np.random.Generator,
) -> None:
    sentence = np.empty(np.diff(bounds).max(), np.int32)
    targets = np.empty(_NEGATIVES + 1, np.uint32)
    coming, size = np.zeros(_NEGATIVES, np.int32), vectors.shape[1]
    steps = np.empty((2, _NEGATIVES + 1), np.float32)
    for epoch in range(epochs):
        for number in range(len(bounds) - 1):
            start, end, length = bounds[number], bounds[number + 1], 0
            for word in text[start:end]:
                if word >= 0 and (keep[word] >= 1 or rng.random() < keep[word]):
                    sentence[length] = word
                    length += 1
            for at in range(length):
                done = (epoch + (start + (end - start) * at / length) / len(text)) / epochs
                rate = np.float32(_FIRST_RATE + (_LAST_RATE - _FIRST_RATE) * done)
                targets[0] = sentence[at]
                for k in range(_NEGATIVES):  # drawn a word early, so that their rows can be loaded
                    targets[k + 1], coming[k] = coming[k], noise[int(rng.random() * len(noise))]
                for i in range(0, size, LANES):
                    for k in range(_NEGATIVES):
                        prefetch(outputs, coming[k] * size + i)
                    prefetch(outputs, sentence[min(at + 1, length - 1)] * size + i)
                    prefetch(vectors, sentence[min(at + window, length - 1)] * size + i)
                reach = 1 + int(rng.random() * window)
                first, last = max(at - reach, 0), min(at + reach + 1, length)
                # Two words at a time: more would overshoot on their shared targets.
                for near in range(first, last - 1, 2):
                    pair = near + (near >= at), near + 1 + (near + 1 >= at)
                    one, two = sentence[pair[0]], sentence[min(pair[1], last - 1)]
                    _find_steps(vectors, outputs, one, targets, rate, steps, 0)
                    _find_steps(vectors, outputs, two, targets, rate * (pair[1] < last), steps, 1)
                    _move(vectors, outputs, one, two, targets, steps)


@kernel(inline="always")
def _find_steps(
    vectors: np.ndarray,
    outputs: np.ndarray,
    word: int,
    targets: np.ndarray,
    rate: np.float32,
    steps: np.ndarray,
    row: int,
) -> None:
    """Fill a row of `steps` with the word's error on each target, times the learning rate.

    The six targets are spelt out, so that their sums stay in registers.
    """
    a = b = c = d = e = f = broadcast(0)
    for i in range(0, vectors.shape[1], LANES):
        x = load(vectors, word, i)
        a = a + x * load(outputs, targets[0], i)
        b = b + x * load(outputs, targets[1], i)
        c = c + x * load(outputs, targets[2], i)
        d = d + x * load(outputs, targets[3], i)
        e = e + x * load(outputs, targets[4], i)
        f = f + x * load(outputs, targets[5], i)
    dots = sum_lanes(a), sum_lanes(b), sum_lanes(c), sum_lanes(d), sum_lanes(e), sum_lanes(f)
    for k in range(_NEGATIVES + 1):
        place = (min(max(dots[k], -_LIMIT), _LIMIT) + _LIMIT) * _PER_UNIT + np.float32(0.5)
        error = np.float32(k == 0) - _SIGMOID[np.uint32(place)]
        steps[row, k] = rate * error * np.float32(k == 0 or targets[k] != targets[0])


@kernel(inline="always")
def _move(
    vectors: np.ndarray,
    outputs: np.ndarray,
    one: int,
    two: int,
    targets: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Take one gradient step for two words and their targets."""
    for i in range(0, vectors.shape[1], LANES):
        x, y = load(vectors, one, i), load(vectors, two, i)
        dx = dy = broadcast(0)
        for k in range(_NEGATIVES + 1):
            target = load(outputs, targets[k], i)
            first, second = broadcast(steps[0, k]), broadcast(steps[1, k])
            dx, dy = dx + first * target, dy + second * target
            store(outputs, targets[k], i, target + first * x + second * y)
        # Only now: targets that followed the moved words would grow without bound.
        store(vectors, one, i, x + dx)
        store(vectors, two, i, load(vectors, two, i) + dy)
