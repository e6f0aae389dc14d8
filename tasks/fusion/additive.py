"""weave's fusion: a weighted sum of the views' log-odds, which is calibrated and can be read.

Each subset of views has weights of its own, so a user who lacks a view is scored by the others
at their proper strength. A subset is fitted on the users who have all of it, and drawn towards
the subset without its rarest view, which is what remains when such users are few. No weight is
negative: a view that finds someone riskier never lowers their risk.
"""

import numpy as np
from scipy.special import logit

from ...artifacts.models import AdditiveFusion
from ..numerics.logistic import fit_logistic
from .base import Fusion, Outputs

_FIRST_GUESS, _PENALTY = 0.25, 5.0
MOST_VIEWS = 14
"""Each further view doubles the number of subsets."""
_MOST_USERS = 20_000
_CLIP = 1e-4


class Additive(Fusion):
    def fit(self, outputs: Outputs, y: np.ndarray, rng: np.random.Generator) -> AdditiveFusion:
        views = sorted(outputs, key=lambda name: np.isnan(outputs[name][:, 0]).sum())
        sample = np.sort(rng.permutation(len(y))[:_MOST_USERS])
        z, y = _log_odds(views, outputs)[sample], y[sample]
        centres = np.nansum(z, axis=0) / np.maximum((~np.isnan(z)).sum(axis=0), 1)
        z, has = z - centres, _subsets(z)

        weights = np.zeros((2 ** len(views), len(views) + 1))
        weights[0, -1] = logit(y.mean())
        for subset in range(1, len(weights)):
            members = [view for view in range(len(views)) if subset >> view & 1]
            guess = weights[subset ^ (1 << members[-1])][[*members, -1]]
            guess[-2] = _FIRST_GUESS
            rows, floor = has & subset == subset, np.append(np.zeros(len(members)), -50)
            penalty = np.full(len(guess), _PENALTY)
            weights[subset, [*members, -1]] = fit_logistic(
                z[rows][:, members], y[rows], guess, penalty, floor
            )
        return AdditiveFusion(views, centres, weights)

    def log_odds(self, model: AdditiveFusion, outputs: Outputs) -> np.ndarray:
        return _terms(model, outputs).sum(axis=1)

    def contributions(self, model: AdditiveFusion, outputs: Outputs) -> Outputs:
        terms = _terms(model, outputs)
        return {name: terms[:, model.views.index(name)] for name in outputs}


def _log_odds(views: list[str], outputs: Outputs) -> np.ndarray:
    absent = np.full(len(next(iter(outputs.values()))), np.nan)
    scores = np.column_stack([outputs[name][:, 0] if name in outputs else absent for name in views])
    return logit(np.clip(scores.astype(np.float64), _CLIP, 1 - _CLIP))


def _subsets(z: np.ndarray) -> np.ndarray:
    return ~np.isnan(z) @ (1 << np.arange(z.shape[1]))


def _terms(model: AdditiveFusion, outputs: Outputs) -> np.ndarray:
    z = _log_odds(model.views, outputs) - model.centres
    return np.column_stack([np.nan_to_num(z), np.ones(len(z))]) * model.weights[_subsets(z)]
