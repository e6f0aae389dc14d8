"""An autoencoder of adjacency rows: ``z = tanh(a E)``, rebuilt as ``z D'``."""

import numpy as np
import torch
from scipy import sparse

from ..numerics.matrices import reciprocal, scale_rows
from ..numerics.tensors import initialise, pick_device, to_array, to_tensor


def encode_rows(adjacency: sparse.csr_array, size: int, epochs: int, seed: int) -> np.ndarray:
    """Reduce each row of the adjacency matrix with an autoencoder.

    The bottleneck of each row. Rows are scaled to length 1, or hubs would be all it learns.
    """
    device, users = pick_device(), adjacency.shape[0]
    scaled = scale_rows(adjacency, reciprocal(np.sqrt(np.diff(adjacency.indptr))))
    rows, columns = to_tensor(scaled, device), to_tensor(scaled.T.tocsr(), device)
    weights = torch.nn.ParameterList([torch.empty(users, size), torch.empty(users, size)])
    initialise(weights, np.random.default_rng(seed))
    encoder, decoder = weights.to(device)
    optimiser = torch.optim.Adam(weights.parameters(), lr=0.01, fused=True)
    for _ in range(epochs):
        optimiser.zero_grad()
        rebuilding_loss(columns, torch.tanh(rows @ encoder), decoder).backward()
        optimiser.step()
    return to_array(torch.tanh(rows @ encoder))


def rebuilding_loss(
    columns: torch.Tensor, codes: torch.Tensor, decoder: torch.Tensor
) -> torch.Tensor:
    """``|A - Z D'|^2 - |A|^2`` for ``columns = A'``, expanded so that ``Z D'`` is never formed."""
    overlap = ((columns @ codes) * decoder).sum()
    return ((codes.T @ codes) * (decoder.T @ decoder)).sum() - 2 * overlap
