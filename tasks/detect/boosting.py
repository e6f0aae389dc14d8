"""A view of a table of numbers: a linear model, then boosted trees on what it leaves."""

from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat
from scipy.special import expit

from riskweave.artifacts.data import Vectors
from riskweave.artifacts.models import Boosted
from riskweave.artifacts.params import Params
from riskweave.tasks.detect.logistic import apply_linear, fit_linear
from riskweave.tasks.detect.view import View

_VALIDATION_SHARE, _PATIENCE, _FEWEST_FOR_TREES = 0.15, 25, 200


class BoostingParams(Params):
    rounds: NonNegativeInt = 500
    """At most this many trees; growth stops when held-back users gain no more."""
    rate: PositiveFloat = 0.08
    leaves: int = Field(31, ge=2, le=1024)
    penalty: PositiveFloat = 100.0
    """Ridge penalty of the linear model."""


class BoostedView(View):
    def __init__(self, table: Vectors, params: BoostingParams) -> None:
        self.x, self.present, self.params = table.values, table.present, params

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
            "learning_rate": self.params.rate,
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
        import lightgbm

        log_odds = apply_linear(model.linear, x := self.x[rows])
        if model.trees:
            log_odds += lightgbm.Booster(model_str=model.trees).predict(
                x, raw_score=True, num_threads=1
            )
        return expit(log_odds)


class PositionView(BoostedView):
    """Trees over a table that includes users' positions in one particular graph."""

    portable = False
