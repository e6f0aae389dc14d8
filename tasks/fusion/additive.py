"""weave's fusion: a weighted sum of the views' log-odds, which is calibrated and can be read.

Each subset of views has weights of its own, so a user who lacks a view is scored by the others
at their proper strength. A subset is fitted on the users who have all of it, and drawn towards
the subset without its rarest view, which is what remains when such users are few. No weight is
negative: a view that finds someone riskier never lowers their risk.

The prior of a subset with the starter is the starter alone, as far as the labels follow it. With no
labels that is the result, and each label moves the weights only as far as the views' out-of-fold
scores justify.
"""

import numpy as np
from scipy.special import expit, log_expit, logit

from ...artifacts.models import AdditiveFusion
from ..numerics.logistic import fit_logistic
from .base import Fusion, Outputs

_FIRST_GUESS, _PENALTY = 0.25, 5.0
STARTER = "starter"
_OF_POSTS = ("posts", "words", "vectors", "meaning")
_STARTER_PENALTY, _INTERCEPT_PENALTY = 8.0, 1.0
_OTHER_PENALTIES = 3.0, 16.0  # where the labels do not follow the starter, and where they do
_USUAL_SLOPE, _TRUST_LOG_ODDS = 0.7, 2.0
_LEAST_STARTER_WEIGHT = 0.01  # so that its order remains where nothing else is known
_PRIOR_USERS, _PRIOR_RATE = 5, 0.02  # of users about whom no view knows anything
MOST_VIEWS = 14
"""Each further view doubles the number of subsets."""
_MOST_USERS = 20_000
_CLIP = 1e-4


class Additive(Fusion):
    def fit(self, outputs: Outputs, y: np.ndarray, rng: np.random.Generator) -> AdditiveFusion:
        views = sorted(outputs, key=lambda v: (v != STARTER, np.isnan(outputs[v][:, 0]).sum()))
        sample = np.sort(rng.permutation(len(y))[:_MOST_USERS])
        z, y = _log_odds(views, outputs)[sample], y[sample]
        centres = np.nansum(z, axis=0) / np.maximum((~np.isnan(z)).sum(axis=0), 1)
        z, has, starts = z - centres, _subsets(z), views[0] == STARTER

        weights = np.zeros((2 ** len(views), len(views) + 1))
        priors, sizes = np.zeros_like(weights), np.zeros(len(weights))
        extra = _PRIOR_USERS * starts
        weights[0, -1] = logit((y.sum() + extra * _PRIOR_RATE) / (len(y) + extra))
        of_posts = sum(1 << at for at, name in enumerate(views) if name in _OF_POSTS) * starts
        for subset in self._needed_subsets(views):
            if subset & of_posts and not subset & 1:  # whoever has posts has the starter's score
                continue
            members = [view for view in range(len(views)) if subset >> view & 1]
            own, parent = [*members, -1], subset ^ (1 << members[-1])
            rows, floor = has & subset == subset, np.append(np.zeros(len(members)), -50)
            sizes[subset], penalty = rows.sum(), np.full(len(own), _PENALTY)
            if not (starts and subset & 1):
                priors[subset] = weights[parent]
                priors[subset, members[-1]] = _FIRST_GUESS
            elif subset == 1:
                trust = _trust_starter(z[rows, 0], y[rows])
                priors[subset, own] = trust, trust * centres[0] + (1 - trust) * weights[0, -1]
            else:  # the parent counts only by what it learned from users outside this subset
                outside = 1 - sizes[subset] / sizes[parent] if sizes[parent] else 0
                priors[subset] = priors[parent] + outside * (weights[parent] - priors[parent])
                priors[subset, members[-1]] = (1 - priors[1, 0]) * _FIRST_GUESS
            if starts and subset & 1:
                floor[0] = _LEAST_STARTER_WEIGHT
                penalty[:] = np.interp(priors[1, 0], [0, 1], _OTHER_PENALTIES)
                penalty[[0, -1]] = _STARTER_PENALTY, _INTERCEPT_PENALTY
            weights[subset, own] = fit_logistic(
                z[rows][:, members], y[rows], priors[subset, own], penalty, floor
            )
        return AdditiveFusion(views, centres, weights)

    def _needed_subsets(self, views: list[str]) -> list[int]:
        """Each after those that it is drawn towards."""
        if self.scored is None:
            return list(range(1, 2 ** len(views)))
        found = np.concatenate([_subsets(_log_odds(views, given)) for given in self.scored])
        chains = np.unique(found)[:, None] % 2 ** np.arange(1, len(views) + 1)
        return np.union1d(chains[chains > 0], [1]).tolist()

    def log_odds(self, model: AdditiveFusion, outputs: Outputs) -> np.ndarray:
        return _terms(model, outputs).sum(axis=1)

    def contributions(self, model: AdditiveFusion, outputs: Outputs) -> Outputs:
        terms = _terms(model, outputs)
        return {name: terms[:, model.views.index(name)] for name in outputs}


def _trust_starter(z: np.ndarray, y: np.ndarray) -> float:
    """The probability that the labels follow the starter's log-odds `z`, and not something else.

    Likelihoods are compared, since they stay fair when reviewers label only the highest scores.
    """
    if y.all() or not y.any():
        return 1.0
    fits = []
    for slope in (_USUAL_SLOPE, 0):
        fixed = fit_logistic(z[:, None], y, np.array([slope, 0.0]), np.array([1e9, 0.01]))
        fits.append(log_expit(np.where(y, 1, -1) * (slope * z + fixed[1])).sum())
    return float(expit(fits[0] - fits[1] + _TRUST_LOG_ODDS))


def _log_odds(views: list[str], outputs: Outputs) -> np.ndarray:
    absent = np.full(len(next(iter(outputs.values()))), np.nan)
    scores = np.column_stack([outputs[name][:, 0] if name in outputs else absent for name in views])
    scores = np.clip(scores.astype(np.float64), _CLIP, 1 - _CLIP)
    return np.log(scores / (1 - scores))  # SciPy's logit is not vectorised


def _subsets(z: np.ndarray) -> np.ndarray:
    return ~np.isnan(z) @ (1 << np.arange(z.shape[1]))


def _terms(model: AdditiveFusion, outputs: Outputs) -> np.ndarray:
    z = _log_odds(model.views, outputs) - model.centres
    return (
        np.column_stack([np.where(np.isnan(z), 0, z), np.ones(len(z))]) * model.weights[_subsets(z)]
    )
