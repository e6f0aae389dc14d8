"""Skip-gram with negative sampling (Mikolov et al., 2013), for words and for walks.

The settings are word2vec's own. All pairs of one window share their negative samples (Ji et al.,
2016), which keeps those rows in cache. One thread trains, so a seed fixes the result.
"""

import numpy as np

from ..numerics.kernels import kernel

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
    vectors = (rng.random((len(vocabulary), size), np.float32) - 0.5) * np.float32(2 / size)
    if len(vocabulary):
        index = np.full(len(counts), -1, np.int32)
        index[vocabulary] = np.arange(len(vocabulary))
        counts = counts[vocabulary]
        rarity = _FREQUENT_SHARE * counts.sum() / counts
        mass = np.cumsum(counts**_NOISE_POWER)
        slots = max(16 * len(vocabulary), 1 << 16)
        noise = np.searchsorted(mass, (np.arange(slots) + 0.5) / slots * mass[-1]).astype(np.int32)
        _train(vectors, index[text], bounds, np.sqrt(rarity) + rarity, noise, window, epochs, rng)
    return vocabulary, vectors


@kernel(fastmath=True)
def _train(
    vectors: np.ndarray,
    text: np.ndarray,
    bounds: np.ndarray,
    keep: np.ndarray,
    noise: np.ndarray,
    window: int,
    epochs: int,
    rng: np.random.Generator,
) -> None:
    outputs = np.zeros_like(vectors)
    sentence = np.empty(np.diff(bounds).max(), np.int32)
    targets = np.empty(_NEGATIVES + 1, np.uint32)
    steps = np.empty((2, _NEGATIVES + 1), np.float32)
    changes = np.empty((2, vectors.shape[1]), np.float32)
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
                for k in range(1, len(targets)):
                    targets[k] = noise[int(rng.random() * len(noise))]
                reach = 1 + int(rng.random() * window)
                first, last = max(at - reach, 0), min(at + reach + 1, length)
                # Two words at a time: more would overshoot on their shared targets.
                for near in range(first, last - 1, 2):
                    pair = near + (near >= at), near + 1 + (near + 1 >= at)
                    _learn(
                        vectors,
                        outputs,
                        sentence[pair[0]],
                        sentence[min(pair[1], last - 1)],
                        pair[1] < last,
                        targets,
                        rate,
                        steps,
                        changes,
                    )


@kernel(inline="always")
def _learn(
    vectors: np.ndarray,
    outputs: np.ndarray,
    one: int,
    two: int,
    both: bool,
    targets: np.ndarray,
    rate: np.float32,
    steps: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Take one gradient step for a word and its context.

    The six targets are spelt out, so that each loop runs in vector registers.
    """
    size, zero = vectors.shape[1], np.float32(0)
    a, b, c, d, e, f = targets[0], targets[1], targets[2], targets[3], targets[4], targets[5]
    words = np.uint32(one), np.uint32(two)
    for near, word in enumerate(words):
        da = db = dc = dd = de = df = zero
        for i in range(size):
            x = vectors[word, i]
            da += x * outputs[a, i]
            db += x * outputs[b, i]
            dc += x * outputs[c, i]
            dd += x * outputs[d, i]
            de += x * outputs[e, i]
            df += x * outputs[f, i]
        for k, dot in enumerate((da, db, dc, dd, de, df)):
            place = (min(max(dot, -_LIMIT), _LIMIT) + _LIMIT) * _PER_UNIT + np.float32(0.5)
            counts = (both or near == 0) and (k == 0 or targets[k] != a)
            steps[near, k] = (
                rate * (np.float32(k == 0) - _SIGMOID[np.uint32(place)]) * np.float32(counts)
            )
        da, db, dc, dd, de, df = (
            steps[near, 0],
            steps[near, 1],
            steps[near, 2],
            steps[near, 3],
            steps[near, 4],
            steps[near, 5],
        )
        for i in range(size):
            changes[near, i] = (
                da * outputs[a, i]
                + db * outputs[b, i]
                + dc * outputs[c, i]
                + dd * outputs[d, i]
                + de * outputs[e, i]
                + df * outputs[f, i]
            )
    for k in range(len(targets)):
        target, first, second = targets[k], steps[0, k], steps[1, k]
        for i in range(size):
            outputs[target, i] += first * vectors[words[0], i] + second * vectors[words[1], i]
    # Only now: targets that followed the moved words would grow without bound.
    for near, word in enumerate(words):
        for i in range(size):
            vectors[word, i] += changes[near, i]
