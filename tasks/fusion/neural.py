"""The papers' fusion: a network with one hidden layer."""

import numpy as np

from ...artifacts.models import NeuralFusion
from ..numerics.perceptron import apply_perceptron, train_perceptron
from ..numerics.scaling import fit_scaler, scale
from .base import Fusion, Outputs


class HuriFusion(Fusion):
    """5-3-2 with sigmoid units (section 4.3)."""

    hidden, activation = 3, "sigmoid"

    def fit(self, outputs: Outputs, y: np.ndarray, rng: np.random.Generator) -> NeuralFusion:
        widths = {name: max(values.shape[1] - 1, 1) for name, values in outputs.items()}
        scaler = fit_scaler(x := _inputs(widths, outputs))
        sizes = [self.params.hidden or self.hidden, 2]
        activation = self.params.activation or self.activation
        network = train_perceptron(scale(scaler, x), y, sizes, activation, self.params, rng)
        return NeuralFusion(widths, scaler, network)

    def log_odds(self, model: NeuralFusion, outputs: Outputs) -> np.ndarray:
        x = scale(model.scaler, _inputs(model.widths, outputs))
        safe, risky = apply_perceptron(model.network, x).T
        return risky - safe


class ImmenseFusion(HuriFusion):
    """Seven inputs and one ReLU layer (section 2.4), whose width the paper leaves open."""

    hidden, activation = 8, "relu"


def _inputs(widths: dict[str, int], outputs: Outputs) -> np.ndarray:
    users = len(next(iter(outputs.values())))
    return np.hstack(
        [
            outputs[name][:, -width:] if name in outputs else np.full((users, width), np.nan)
            for name, width in widths.items()
        ]
    )
