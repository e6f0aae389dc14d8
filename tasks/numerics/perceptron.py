"""Small dense networks: trained in torch, applied in NumPy."""

from itertools import pairwise

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.special import expit

from ...artifacts.models import Perceptron
from ...artifacts.params import Params

_VALIDATION_SHARE = 0.15
_FEWEST_TO_VALIDATE = 40
_LEAST_GAIN = 0.002


class TrainingParams(Params):
    epochs: PositiveInt = 30
    """The most passes over the training users."""
    batch_size: PositiveInt = 512
    """Users per step."""
    learning_rate: PositiveFloat = 0.02
    """Adam's learning rate."""
    patience: NonNegativeInt = 5
    """Stop after this many epochs without a lower validation loss. With 0, every epoch runs."""


def train_perceptron(
    x: np.ndarray,
    target: np.ndarray,
    sizes: list[int],
    activation: str,
    params: TrainingParams,
    rng: np.random.Generator,
) -> Perceptron:
    """Train a multilayer perceptron.

    Adam on cross-entropy for a target of classes, on squared error for one of vectors.
    """
    import torch

    from .tensors import initialise, pick_device, to_array, to_tensor

    device = pick_device()
    layers = torch.nn.ModuleList(torch.nn.Linear(*pair) for pair in pairwise([x.shape[1], *sizes]))
    initialise(layers, rng)
    optimiser = torch.optim.Adam(
        layers.to(device).parameters(), lr=params.learning_rate, fused=True
    )
    classes = target.ndim == 1
    inputs = to_tensor(x, device)
    goal = to_tensor(target.astype(np.int64) if classes else target, device)
    criterion = torch.nn.functional.cross_entropy if classes else torch.nn.functional.mse_loss

    def loss(rows: np.ndarray) -> torch.Tensor:
        batch = to_tensor(rows, device)
        hidden = inputs[batch]
        for at, layer in enumerate(layers):
            hidden = layer(getattr(torch, activation)(hidden) if at else hidden)
        return criterion(hidden, goal[batch])

    def export() -> Perceptron:
        arrays = [to_array(parameter) for parameter in layers.parameters()]
        return Perceptron(arrays[::2], arrays[1::2], activation)

    stops = params.patience and len(x) >= _FEWEST_TO_VALIDATE
    held, rows = np.split(
        rng.permutation(len(x)), [int(len(x) * _VALIDATION_SHARE) if stops else 0]
    )
    best, least, stale = None, np.inf, 0
    for _ in range(params.epochs):
        for batch in np.array_split(rng.permutation(rows), -(-len(rows) // params.batch_size)):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
        if stops:
            with torch.no_grad():
                error = loss(held).item()
            if error < least * (1 - _LEAST_GAIN):
                best, least, stale = export(), error, 0
            elif (stale := stale + 1) >= params.patience:
                break
    return best or export()


def apply_perceptron(network: Perceptron, x: np.ndarray) -> np.ndarray:
    for at, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        if at:
            x = expit(x) if network.activation == "sigmoid" else np.maximum(x, 0)
        x = x @ weight.T + bias
    return x
