"""Baselines that read the social graph."""

from typing import Any

import numpy as np
from scipy import sparse

from ...artifacts.data import UNKNOWN, Vectors
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..inputs.inputs import Inputs
from ..numerics.matrices import reciprocal
from ..topology.surroundings import neighbour_mean
from .base import view
from .classifier import Classifier, Unfitted, unfitted

_ROUNDS, _SMOOTHING = 30, 0.8


@cached_task
def add_neighbour_means(profile: Vectors, ties: sparse.csr_array) -> Vectors:
    """XGBGraph's table (Tang et al., 2023): features, and two rounds of their neighbour means."""
    if not profile.values.shape[1]:
        raise Skip("the dataset has no features and no posts")
    first = neighbour_mean(ties, profile.values)
    values = np.hstack([profile.values, first, neighbour_mean(ties, first)])
    return Vectors.with_gaps(values)


class LightGbmClassifier(Classifier):
    """Boosted trees at LightGBM's own defaults."""

    def __init__(self, table: Vectors) -> None:
        self.x, self.present = table.values, table.present

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> str:
        import lightgbm

        options = {"objective": "binary", "num_threads": 1, "force_col_wise": True, "verbose": -1}
        return lightgbm.train(
            options, lightgbm.Dataset(self.x[rows], labels[rows])
        ).model_to_string()

    def predict(self, model: str, rows: np.ndarray) -> np.ndarray:
        import lightgbm

        return np.asarray(lightgbm.Booster(model_str=model).predict(self.x[rows], num_threads=1))


class LabelPropagation(Classifier):
    """GNetMine (Ji et al., 2010), which on one type of node is ``F = a S F + (1 - a) Y``."""

    def __init__(self, ties: sparse.csr_array) -> None:
        self.graph = ties
        self.present = np.diff(self.graph.indptr) > 0
        self.damping = reciprocal(np.sqrt(np.diff(self.graph.indptr)))[:, None]

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        seeds = spread = np.eye(2)[labels] * (labels != UNKNOWN)[:, None]
        for _ in range(_ROUNDS):
            around = self.damping * (self.graph @ (self.damping * spread))
            spread = _SMOOTHING * around + (1 - _SMOOTHING) * seeds
        return (spread[:, 1] + 1e-9 * labels[rows].mean()) / (spread.sum(axis=1) + 1e-9)

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        return model[rows]


@view("R")
def xgbgraph(data: Inputs) -> Unfitted:
    """Boosted trees on their own and their neighbours' profiles."""
    return unfitted(LightGbmClassifier, add_neighbour_means.submit(data.profile(), data.ties()))


@view("R", inductive=False)
def gnetmine(data: Inputs) -> Unfitted:
    """Label propagation along the edges."""
    return unfitted(LabelPropagation, data.ties())
