"""The papers' views of graph embeddings, each under a tree or a random forest."""

import numpy as np

from ...artifacts.data import Vectors
from ...artifacts.models import Forest
from ..inputs.inputs import Inputs
from ..numerics.forest import ForestParams, apply_forest, grow_forest
from .base import ViewSettings, view
from .classifier import Classifier, Unfitted, unfitted


class ForestClassifier(Classifier):
    """Outputs: score, label, confidence."""

    width = 3
    reads_other_labels = False

    def __init__(self, vectors: Vectors, params: ForestParams) -> None:
        self.x, self.present, self.params = vectors.values, vectors.present, params

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Forest:
        return grow_forest(self.x[rows], labels[rows], self.params, int(rng.integers(2**31)))

    def predict(self, model: Forest, rows: np.ndarray) -> np.ndarray:
        return apply_forest(model, self.x[rows])


# Grown to the end, a single tree would have only pure leaves, and every confidence would be 1.
TREE = ViewSettings(
    "tree", ForestParams(trees=1, depth=10, min_leaf=5), "The tree of the view `topology`."
)
FOREST = ViewSettings("forest", ForestParams(), "The forest of SAIRUS's and IMMENSE's graph views.")


@view("R", reads="rows")
def topology(data: Inputs) -> Unfitted:
    """Whom they are tied to."""
    vectors = data.embedding("reduction", data.social_graph(), data.settings.reduction.method)
    return unfitted(ForestClassifier, vectors, TREE.of(data))


@view("R", reads="rows")
def social_walks(data: Inputs) -> Unfitted:
    """Place in the social graph."""
    return unfitted(ForestClassifier, data.social_walks(), FOREST.of(data))


@view("S", reads="rows")
def spatial_walks(data: Inputs) -> Unfitted:
    """Place in the spatial graph."""
    vectors = data.embedding("spatial_walks", data.spatial_graph(), "node2vec")
    return unfitted(ForestClassifier, vectors, FOREST.of(data))
