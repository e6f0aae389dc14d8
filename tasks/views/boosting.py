"""Views of tables of numbers: a linear model, then boosted trees on what it leaves."""

from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat
from scipy.special import expit

from ...artifacts.data import Vectors
from ...artifacts.models import Boosted
from ...artifacts.params import Params
from ..inputs.inputs import Inputs
from ..numerics.boosted_trees import sum_trees
from ..numerics.logistic import apply_linear, fit_linear
from .base import ViewSettings, view
from .classifier import Classifier, Unfitted, unfitted

_VALIDATION_SHARE, _PATIENCE, _FEWEST_FOR_TREES = 0.15, 25, 200


class BoostingParams(Params):
    rounds: NonNegativeInt = 500
    """The most trees. Training stops earlier once the validation loss no longer falls."""
    learning_rate: PositiveFloat = 0.08
    """How much of each tree's correction is applied."""
    leaves: int = Field(31, ge=2, le=1024)
    """The most leaves of a tree."""
    penalty: PositiveFloat = 100.0
    """Ridge penalty of the linear model."""


class BoostedClassifier(Classifier):
    reads_other_labels = False

    def __init__(self, table: Vectors, params: BoostingParams, more: Vectors | None = None) -> None:
        self.x = np.hstack([table.values, more.values]) if more else table.values
        self.present, self.params = table.present, params

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Boosted:
        import lightgbm

        x, y = self.x[rows], labels[rows]
        if len(rows) < _FEWEST_FOR_TREES or not self.params.rounds:
            return Boosted(fit_linear(x, y, self.params.penalty), "")
        held = np.zeros(len(y), bool)
        for label in (0, 1):
            members = rng.permutation(np.flatnonzero(y == label))
            held[members[: int(len(members) * _VALIDATION_SHARE)]] = True
        linear = fit_linear(x[~held], y[~held], self.params.penalty)
        # At half strength it leaves the trees room to correct it, and they need fewer rounds.
        linear = replace(linear, weights=linear.weights / 2)
        start = apply_linear(linear, x)
        options = {
            "objective": "binary",
            "learning_rate": self.params.learning_rate,
            "num_leaves": self.params.leaves,
            "feature_fraction": max(0.3, min(6 / x.shape[1], 1)),
            "lambda_l2": 10,
            "max_bin": 63,
            "bin_construct_sample_cnt": 4000,
            "seed": int(rng.integers(2**31)),
            "num_threads": 1,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }
        train, validation = (
            lightgbm.Dataset(x[part], y[part], init_score=start[part]) for part in (~held, held)
        )
        stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
        booster = lightgbm.train(
            options, train, self.params.rounds, [validation], callbacks=[stopping]
        )
        return Boosted(linear, booster.model_to_string())

    def predict(self, model: Boosted, rows: np.ndarray) -> np.ndarray:
        log_odds = apply_linear(model.linear, x := self.x[rows])
        if model.trees:
            log_odds += sum_trees(model.trees, x)
        return expit(log_odds)


BOOSTING = ViewSettings(
    "boosting", BoostingParams(), "The model of the views `profile`, `network` and `position`."
)


@view("C", reads="rows")
def profile(data: Inputs) -> Unfitted:
    """Profile and activity."""
    return unfitted(BoostedClassifier, data.profile(), BOOSTING.of(data))


@view("R", reads="blocks")
def network(data: Inputs) -> Unfitted:
    """Neighbours' profiles."""
    return unfitted(BoostedClassifier, data.surroundings(), BOOSTING.of(data))


@view("R", reads="blocks", inductive=False)
def position(data: Inputs) -> Unfitted:
    """Part of the network."""
    return unfitted(BoostedClassifier, data.surroundings(), BOOSTING.of(data), data.positions())
