"""How many risky accounts remain: a random sample in the queue, and the estimate that rests on it.

A logistic curve gives the chance that an account is risky from its log-odds in the queue. Recent
verdicts fix the curve at the head of the queue. Further down it has a slope of its own, for which
the sample is the only evidence. The interval is the posterior predictive one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from ..numerics.logistic import fit_logistic

SAMPLE_EVERY, FEWEST_SAMPLED = 12, 5
_RECENT_SHARE, _FEWEST_RECENT = 0.3, 60
# The slope, its change below the head, the shift of older verdicts, and the level at the head.
_PRIOR_MEAN, _PRIOR_SD = np.array([0.8, 0.0, 0.0, -2.0]), np.array([0.9, 0.35, 0.3, 3.0])
_DRAWS, _BINS, _LEVEL = 2000, 80, 0.95


@dataclass(frozen=True)
class Estimate:
    likely: int
    low: int
    high: int


def draw_sample(log_odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Any account can be drawn. Riskier ones are likelier, which wastes fewer reviews."""
    chance = np.sqrt(expit(log_odds.astype(float)) + 1e-3)
    return rng.choice(len(chance), min(count, len(chance)), replace=False, p=chance / chance.sum())


def estimate_remaining(
    shown: np.ndarray, risky: np.ndarray, sampled: np.ndarray, left: np.ndarray
) -> Estimate | None:
    """None while the sample is too small.

    The first three have a row per verdict from the queue, the oldest first: the log-odds that
    the account had without it, the verdict, and whether it was of the sample. `left` has the
    log-odds of the accounts that are still in the queue.
    """
    if not len(left):
        return Estimate(0, 0, 0)
    if sampled.sum() < FEWEST_SAMPLED:
        return None
    recent = max(int(_RECENT_SHARE * len(shown)), _FEWEST_RECENT)
    age = np.arange(len(shown))[::-1] / recent
    used, head = sampled | (age < 1), np.quantile(left, 1 - min(10 / len(left), 0.5))

    def features(log_odds: np.ndarray, old: np.ndarray) -> np.ndarray:
        return np.column_stack([log_odds - head, np.minimum(log_odds - head, 0), old])

    rng = np.random.default_rng(0)
    weights = _draw_weights(features(shown[used], age[used].clip(max=2)), risky[used], rng)
    counts, edges = np.histogram(left, _BINS)
    middles = features((edges[1:] + edges[:-1]) / 2, np.zeros(_BINS))
    totals = rng.binomial(counts, expit(weights[:, :-1] @ middles.T + weights[:, -1:])).sum(axis=1)
    quantiles = np.quantile(totals, [0.5, (1 - _LEVEL) / 2, (1 + _LEVEL) / 2])
    return Estimate(*map(round, quantiles.tolist()))


def _draw_weights(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw from the posterior, by resampling draws from a widened Laplace approximation."""
    mode = fit_logistic(x, y, _PRIOR_MEAN, _PRIOR_SD**-2)
    x = np.column_stack([x, np.ones(len(x))])
    p = expit(x @ mode)
    spread = np.linalg.cholesky(np.linalg.inv(x.T * (p * (1 - p)) @ x + np.diag(_PRIOR_SD**-2)))
    noise = rng.normal(size=(_DRAWS, len(mode)))
    draws = mode + 1.3 * noise @ spread.T
    log_weight = log_expit(draws @ x.T * np.where(y, 1, -1)).sum(axis=1)
    log_weight += (noise**2 - ((draws - _PRIOR_MEAN) / _PRIOR_SD) ** 2).sum(axis=1) / 2
    weight = np.exp(log_weight - log_weight.max())
    return rng.choice(draws, _DRAWS, p=weight / weight.sum())
