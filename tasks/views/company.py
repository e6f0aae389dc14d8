"""The view of how a user's neighbours write: the mean of their scores in the view `words`.

It needs no labels of neighbours, so it works on any network.
"""

import numpy as np
from scipy import sparse

from ...artifacts.data import Folds, ViewScores
from ...artifacts.models import Model
from ..caching import Future, cached_task
from ..inputs.inputs import Inputs
from .base import VIEWS, View
from .cross_fitting import load_view
from .terms import words

_PSEUDOCOUNT = 2.0


class Company(View):
    def fit(self, data: Inputs, folds: Future[Folds], nested: bool) -> Future[ViewScores]:
        return fit_company.submit(words.fit(data, folds, nested), data.ties(), folds)

    def apply(self, data: Inputs, model: Future[Model]) -> Future[ViewScores]:
        if (kept := load_view.submit(model, self.name, name="load_company_view")).skipped():
            return kept
        return apply_company.submit(words.apply(data, model), data.ties(), kept)


VIEWS["company"] = Company("company", "R", "Neighbours' words")


@cached_task
def fit_company(text: ViewScores, ties: sparse.csr_array, folds: Folds) -> ViewScores:
    """The model is the mean text score, towards which a user with few neighbours is shrunk."""
    prior = _mean(text.outputs)
    outputs = _average(text.outputs, ties, prior)
    if text.nested_oof is None:
        return ViewScores(prior, outputs)
    nested_oof = np.array([_average(scores, ties, _mean(scores)) for scores in text.nested_oof])
    # A neighbour's own score may come from a model that saw this user's label; these do not.
    labelled = np.flatnonzero(folds.fold >= 0)
    outputs[labelled] = nested_oof[folds.fold[labelled], labelled]
    return ViewScores(prior, outputs, nested_oof)


@cached_task
def apply_company(text: ViewScores, ties: sparse.csr_array, kept: ViewScores) -> ViewScores:
    return ViewScores(kept.model, _average(text.outputs, ties, kept.model))


def _mean(scores: np.ndarray) -> float:
    return float(np.nansum(scores) / max((~np.isnan(scores)).sum(), 1))


def _average(scores: np.ndarray, ties: sparse.csr_array, prior: float) -> np.ndarray:
    writers = ties @ (~np.isnan(scores)).astype(np.float32)
    total = ties @ np.nan_to_num(scores) + _PSEUDOCOUNT * prior
    return np.where(writers > 0, total / (writers + _PSEUDOCOUNT), np.nan)
