"""The papers' content view: one autoencoder per class (HURI, section 4.2).

Each is d, d/2, d/4, d/2, d with sigmoid hidden layers. The output layer is linear, as the inputs
are standardised. A user belongs to the class whose autoencoder rebuilds them better.
"""

import numpy as np

from ...artifacts.data import RISKY, SAFE, Vectors
from ...artifacts.models import Autoencoders
from ..inputs.inputs import Inputs
from ..numerics.perceptron import TrainingParams, apply_perceptron, train_perceptron
from ..numerics.scaling import fit_scaler, scale
from .base import ViewSettings, view
from .classifier import Classifier, Unfitted, unfitted


class AutoencoderClassifier(Classifier):
    """Outputs: score, safe error, risky error, label."""

    width = 4
    reads_other_labels = False

    def __init__(self, content: Vectors, params: TrainingParams) -> None:
        self.x, self.present, self.params = content.values, content.present, params

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Autoencoders:
        scaler = fit_scaler(self.x[rows])
        sizes = [max(self.x.shape[1] // share, 1) for share in (2, 4, 2, 1)]
        classes = (scale(scaler, self.x[rows[labels[rows] == c]]) for c in (SAFE, RISKY))
        safe, risky = (train_perceptron(x, x, sizes, "sigmoid", self.params, rng) for x in classes)
        return Autoencoders(scaler, safe, risky)

    def predict(self, model: Autoencoders, rows: np.ndarray) -> np.ndarray:
        x = scale(model.scaler, self.x[rows])
        safe, risky = (
            ((apply_perceptron(network, x) - x) ** 2).mean(axis=1) + 1e-9
            for network in (model.safe, model.risky)
        )
        return np.column_stack([safe / (safe + risky), safe, risky, risky < safe])


AUTOENCODER = ViewSettings("autoencoder", TrainingParams(), "The training of the view `content`.")


@view("C", reads="rows")
def content(data: Inputs) -> Unfitted:
    """Topics of all their words."""
    return unfitted(AutoencoderClassifier, data.content(), AUTOENCODER.of(data))
