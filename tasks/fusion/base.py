"""What a fusion must implement, and the settings of the papers' fusion."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt
from scipy.special import expit

from ..numerics.perceptron import TrainingParams

_BLOCK = 16_384

Outputs = dict[str, np.ndarray]
"""Each view's outputs for the same users. At least one view is there."""


class FusionParams(TrainingParams):
    hidden: PositiveInt | None = None
    """Hidden units of the papers' fusion; by default the method's own number."""
    activation: Literal["sigmoid", "relu"] | None = None
    """The hidden layer's activation; by default the method's own."""


DEFAULT_FUSION = FusionParams(epochs=200, batch_size=4096, learning_rate=0.05, patience=25)


class Fusion:
    """Turns views' outputs into a probability."""

    def __init__(self, params: FusionParams, scored: list[Outputs] | None = None) -> None:
        """If the model is to score only the outputs in `scored`, it need not serve any others."""
        self.params, self.scored = params, scored

    def fit(self, outputs: Outputs, y: np.ndarray, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def log_odds(self, model: Any, outputs: Outputs) -> np.ndarray:
        """A view that the model knows and `outputs` lacks is missing for everyone."""
        raise NotImplementedError

    def predict(self, model: Any, outputs: Outputs) -> np.ndarray:
        return expit(self.log_odds(model, outputs).astype(np.float64))

    def contributions(self, model: Any, outputs: Outputs) -> Outputs:
        """How far each view moves the log-odds from where they would be without it."""
        whole = self.log_odds(model, outputs)
        return {name: whole - self.log_odds(model, without(outputs, name)) for name in outputs}


def without(outputs: Outputs, name: str) -> Outputs:
    return {
        n: np.full_like(values, np.nan) if n == name else values for n, values in outputs.items()
    }


def split_outputs(outputs: Outputs) -> list[Outputs]:
    """Blocks of users, so that a fusion's intermediate arrays stay in the processor's cache."""
    starts = range(0, len(next(iter(outputs.values()))) or 1, _BLOCK)
    return [{name: rows[at : at + _BLOCK] for name, rows in outputs.items()} for at in starts]
