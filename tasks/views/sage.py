"""IMMENSE's graph views: two GraphSAGE layers, then a forest (sections 2.2 and 2.3).

A layer is ``h' = relu(W_own h + W_neighbours mean(h over neighbours) + b)`` (Hamilton et al.,
2017). Training samples the second layer's neighbours; all other means are exact.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ...artifacts.data import Graph, Vectors
from ...artifacts.models import SageForest, SageLayer
from ...artifacts.params import Params
from ..inputs.inputs import Inputs
from ..numerics.forest import ForestParams, apply_forest, grow_forest
from ..numerics.scaling import fit_scaler, scale
from ..topology.neighbourhoods import Neighbourhoods
from .base import ViewSettings, view
from .classifier import Classifier, Unfitted, unfitted
from .forests import FOREST


class SageParams(Params):
    size: PositiveInt = 32
    """The width of each layer."""
    epochs: PositiveInt = 20
    """Passes over the training users."""
    learning_rate: PositiveFloat = 0.01
    """Adam's learning rate."""
    batch_size: PositiveInt = 16384
    """Users per step."""
    neighbours: PositiveInt = 10
    """Neighbours sampled per user and step."""


class SageClassifier(Classifier):
    """Outputs: score, label, confidence."""

    width = 3
    reads_other_labels = False

    def __init__(
        self, content: Vectors, graph: Graph, params: SageParams, forest: ForestParams
    ) -> None:
        self.near, self.params, self.forest = Neighbourhoods(graph), params, forest
        self.present = self.near.present
        self.x = np.where(content.present[:, None], content.values, np.nan)

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> SageForest:
        from ..topology.sage_training import train_sage

        scaler = fit_scaler(self.x[rows])
        x = scale(scaler, self.x)
        mean = self.near.mean(x)
        layers = train_sage(x, mean, self.near, rows, labels[rows], rng, **vars(self.params))
        embedding = embed_users(layers, x, mean, self.near, rows)
        forest = grow_forest(embedding, labels[rows], self.forest, int(rng.integers(2**31)))
        return SageForest(scaler, layers, forest)

    def predict(self, model: SageForest, rows: np.ndarray) -> np.ndarray:
        x = scale(model.scaler, self.x)
        embedding = embed_users(model.layers, x, self.near.mean(x), self.near, rows)
        return apply_forest(model.forest, embedding)


def embed_users(
    layers: list[SageLayer], x: np.ndarray, mean: np.ndarray, near: Neighbourhoods, rows: np.ndarray
) -> np.ndarray:
    """The second layer's output for `rows`; `mean` is ``near.mean(x)``."""

    def convolve(layer: SageLayer, own: np.ndarray, around: np.ndarray) -> np.ndarray:
        return np.maximum(own @ layer.own.T + around @ layer.neighbours.T + layer.bias, 0)

    hidden = convolve(layers[0], x, mean)
    return convolve(layers[1], hidden[rows], near.mean(hidden, rows))


SAGE = ViewSettings(
    "sage", SageParams(), "The GraphSAGE layers of the views `social` and `spatial`."
)


@view("R")
def social(data: Inputs) -> Unfitted:
    """Neighbours' content."""
    graph = data.social_graph()
    return unfitted(SageClassifier, data.content(), graph, SAGE.of(data), FOREST.of(data))


@view("S")
def spatial(data: Inputs) -> Unfitted:
    """Content nearby."""
    graph = data.spatial_graph()
    return unfitted(SageClassifier, data.content(), graph, SAGE.of(data), FOREST.of(data))
