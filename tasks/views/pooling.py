"""Learning to score single posts from labels on their authors (multiple-instance learning).

A post's log-odds are ``z = x w + a log(1 + words) + b``. Its author's are
``log(sum(exp(z))) + c log(posts)``: with c = 0 one bad post suffices, with c = -1 their share
counts, and the data decides.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from ...artifacts.models import Pooling
from ..ingest.parts import thin_out
from ..numerics.lbfgs import minimise

MOST_TRAINING_POSTS = 150_000
_STEPS, _TOLERANCE = 40, 1e-4
_TYPICAL_LOG_LENGTH = 3.0

Product = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Bags:
    """Some users' posts, user after user. `sampled` of each one's `total` are listed."""

    posts: np.ndarray
    sampled: np.ndarray
    total: np.ndarray

    @property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sampled)), self.sampled)


def gather_posts(
    author: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator | None = None,
    sample_weight: np.ndarray | None = None,
) -> Bags:
    """`author` is sorted, and each of `rows` has a post. With `rng`, the busiest are sampled.

    If the posts are a sample already, `sample_weight` says per user how many each one represents.
    """
    first = np.searchsorted(author, rows)
    total = np.searchsorted(author, rows, side="right") - first
    posts, sampled = thin_out(first, total, 1, MOST_TRAINING_POSTS if rng else np.inf, rng)
    return Bags(posts, sampled, total if sample_weight is None else total * sample_weight[rows])


def score_posts(scores: np.ndarray, length: np.ndarray, pooling: Pooling) -> np.ndarray:
    return scores + pooling.length * (np.log1p(length) - _TYPICAL_LOG_LENGTH) + pooling.bias


def pool_posts(z: np.ndarray, bags: Bags, volume: float) -> tuple[np.ndarray, np.ndarray]:
    """Each user's log-odds, and each post's share in them."""
    starts = np.cumsum(bags.sampled) - bags.sampled
    peak = np.maximum.reduceat(z, starts)
    odds = np.exp(z - np.repeat(peak, bags.sampled))
    sums = np.add.reduceat(odds, starts)
    pooled = peak + np.log(sums * bags.total / bags.sampled) + volume * np.log(bags.total)
    return pooled, odds / np.repeat(sums, bags.sampled)


def fit_pooled(
    times: Product,
    transposed: Product,
    size: int,
    length: np.ndarray,
    bags: Bags,
    y: np.ndarray,
    variance: float,
    starter: np.ndarray | None = None,
) -> tuple[np.ndarray, Pooling, np.ndarray | None]:
    """Fit the weights, the pooling and, if there are `starter` log-odds, their weights.

    `times(w)` is X w over the listed posts, and `variance` the prior variance of a weight. The
    prior gives the first column of `starter` the weight 1, and the others 0.
    """
    start, log_length = logit(y.mean()), np.log1p(length) - _TYPICAL_LOG_LENGTH
    dense = np.empty((len(length), 0), np.float32) if starter is None else starter
    prior, centre = np.eye(1, dense.shape[1], dtype=np.float32)[0], dense.mean(axis=0)
    dense, end = dense - centre, size + 3
    # In these units the other terms bend the loss about as much as a weight does.
    others = np.repeat([4, 1], [3, len(prior)]) / np.sqrt(len(y))
    units = np.concatenate([np.full(size, np.sqrt(variance)), others], dtype=np.float32)
    variances = [10, 10, 10] if starter is None else [0.1, 10, 0.1, *(0.01 + 0.05 * prior)]
    precision = np.concatenate([np.ones(size), others**2 / variances], dtype=np.float32)

    def unpack(theta: np.ndarray) -> tuple[np.ndarray, Pooling, np.ndarray]:
        values = theta * units
        a, b, c = values[size:end].tolist()
        return values[:size], Pooling(a, float(b + start), c - 0.5), prior + values[end:]

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        weights, pooling, mix = unpack(theta)
        z = score_posts(times(weights) + dense @ mix, length, pooling)
        pooled, share = pool_posts(z, bags, pooling.volume)
        error = expit(pooled) - y
        per_post = (np.repeat(error, bags.sampled) * share).astype(np.float32)
        rest = [per_post @ log_length, per_post.sum(), error @ np.log(bags.total)]
        gradient, pull = (
            np.concatenate([transposed(per_post), rest, per_post @ dense], dtype=np.float32),
            precision * theta,
        )
        misfit = (np.logaddexp(0, pooled) - y * pooled).sum()
        return float(misfit + theta @ pull / 2), gradient * units + pull

    weights, pooling, mix = unpack(minimise(loss, np.zeros_like(units), _STEPS, _TOLERANCE))
    pooling = replace(pooling, bias=pooling.bias - float(centre @ mix))
    return weights, pooling, None if starter is None else mix
