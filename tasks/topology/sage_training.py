"""Supervised, class-weighted training of two GraphSAGE layers. Importing this imports torch."""

import threading
import warnings

import numpy as np
import torch

from ...artifacts.models import SageLayer
from ..numerics.matrices import count_pairs
from ..numerics.tensors import initialise, pick_device, to_array, to_tensor
from .neighbourhoods import Neighbourhoods

with warnings.catch_warnings():  # about parts of torch-geometric that are not used here
    warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)
    from torch_geometric.nn import SAGEConv

# torch-geometric writes and imports a module when a layer is built.
_BUILDING = threading.Lock()


def train_sage(
    x: np.ndarray,
    mean: np.ndarray,
    near: Neighbourhoods,
    rows: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    size: int,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    neighbours: int,
) -> list[SageLayer]:
    """Train two GraphSAGE layers on the labelled users.

    `mean` is ``near.mean(x)``: it never changes, so the first layer need not aggregate.
    """
    device = pick_device()
    with _BUILDING:
        # The sampled adjacency is row-normalised, so its sum is the weighted mean.
        first, second = (SAGEConv(d, size, aggr="sum") for d in (x.shape[1], size))
    head = torch.nn.Linear(size, 2)
    network = torch.nn.ModuleList([first, second, head])
    initialise(network, rng, gain=0.3)  # larger weights learn the training users by heart
    optimiser = torch.optim.Adam(network.to(device).parameters(), lr=learning_rate, fused=True)
    balance = to_tensor((len(y) / (2 * np.bincount(y))).astype(np.float32), device)

    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(rows)), -(-len(rows) // batch_size)):
            drawn = near.sample(rows[batch], neighbours, rng).ravel()
            needed = np.zeros(len(x), bool)
            needed[drawn] = needed[rows[batch]] = True
            index, users = np.cumsum(needed) - 1, np.flatnonzero(needed)
            drawer = np.repeat(np.arange(len(batch)), neighbours)
            share = np.full(len(drawn), 1 / neighbours)
            block = count_pairs(drawer, index[drawn], (len(batch), len(users)), share)

            own, around = (to_tensor(array[users], device) for array in (x, mean))
            hidden = (first.lin_r(own) + first.lin_l(around)).relu()
            targets = hidden[to_tensor(index[rows[batch]], device)]
            logits = head(second((hidden, targets), to_tensor(block, device)).relu())
            goal = to_tensor(y[batch].astype(np.int64), device)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits, goal, balance).backward()
            optimiser.step()
    return [export_layer(first), export_layer(second)]


def export_layer(conv: SAGEConv) -> SageLayer:
    return SageLayer(*map(to_array, (conv.lin_r.weight, conv.lin_l.weight, conv.lin_l.bias)))
