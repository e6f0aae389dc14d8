"""Choosing the threshold from which an account is flagged, fairly to those who post much."""

import numpy as np
from scipy.special import expit, logit

from ...artifacts.models import AdditiveFusion, FusionModel
from .additive import STARTER
from .base import Fusion, Outputs

STARTER_THRESHOLD = 0.6
# Until labels say otherwise, a safe user's odds grow with the root of their number of posts.
STARTER_VOLUME, _VOLUME_PENALTY = 0.5, 30.0
_DISCOUNT = 0.8  # the highest log-odds, which matter for flags, grow less than the mean does
_HALF_TRUSTED = 20  # labels of the rarer class, at which their threshold counts by half


def calibrate_flags(fusion: Fusion, fitted: object, outputs: Outputs, y: np.ndarray) -> FusionModel:
    """Choose the threshold with the best F1 on out-of-fold `outputs`.

    A fusion that builds on the starter moves there from the starter's threshold as labels come in.
    It also learns how the safe users' log-odds grow with their number of posts, to take that off.
    """
    if not (isinstance(fitted, AdditiveFusion) and fitted.views[0] == STARTER):
        return FusionModel(fitted, choose_threshold(fusion.predict(fitted, outputs), y))
    log_odds, volume = fusion.log_odds(fitted, outputs), outputs[STARTER][:, -1]
    weight, intercept = fitted.weights[1, [0, -1]]
    slope = _fit_slope(volume[y == 0], _DISCOUNT * log_odds[y == 0], weight * STARTER_VOLUME)
    threshold = weight * (logit(STARTER_THRESHOLD) - fitted.centres[0]) + intercept
    if rarer := min(y.sum(), len(y) - y.sum()):
        learned = choose_threshold(log_odds - slope * np.nan_to_num(volume), y)
        threshold += (learned - threshold) / (1 + (_HALF_TRUSTED / rarer) ** 2)
    return FusionModel(fitted, float(expit(threshold)), slope)


def discount_volume(log_odds: np.ndarray, outputs: Outputs, slope: float) -> np.ndarray:
    volume = np.nan_to_num(outputs[STARTER][:, -1]) if STARTER in outputs else 0
    return log_odds - slope * volume


def choose_threshold(risk: np.ndarray, y: np.ndarray) -> float:
    """The cut with the best F1 for the risky class, halfway to the next lower risk."""
    levels, level = np.unique(risk, return_inverse=True)
    flagged, hits = (np.bincount(level, weights)[::-1].cumsum()[::-1] for weights in (None, y))
    best = int(np.argmax(hits / (flagged + y.sum())))
    return float((levels[best] + levels[max(best - 1, 0)]) / 2)


def _fit_slope(x: np.ndarray, y: np.ndarray, prior: float) -> float:
    x, y = x[known := ~np.isnan(x)], y[known]
    x = x - x.sum() / max(len(x), 1)
    return max(float((x @ y + _VOLUME_PENALTY * prior) / (x @ x + _VOLUME_PENALTY)), 0)
