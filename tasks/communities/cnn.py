"""The sparse CNN of Ferraro et al. (2021, section 3.2).

A user's row of the relevant-path matrix is folded to a square image, convolved, max-pooled and
given to a dense layer with one output per group. A pooled cell that no entry touches is
relu(bias) for everyone, so only the touched cells are computed.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ...artifacts.data import Communities
from ..caching import cached_task
from ..numerics.kernels import kernel
from ..numerics.matrices import either_way, reciprocal, scale_rows
from ..numerics.ranking import top_columns
from ..numerics.shuffling import largest_first
from .groups import CANDIDATES, complete_groups
from .louvain import modularity_communities
from .params import CnnParams

if TYPE_CHECKING:
    from torch import Tensor

_BATCH, _LEAST_STEPS, _DECAY = 128, 150, 8.0


@cached_task
def convolve_groups(
    given: Communities, paths: sparse.csr_array, params: CnnParams, seed: int
) -> Communities:
    """Infer the unknown users' groups with the paper's convolutional network.

    Users are first ordered by Louvain community, so that a kernel covers related users.
    """
    import torch

    from ..numerics.tensors import pick_device, to_array, to_tensor

    device, rng = pick_device(), np.random.default_rng(seed)
    order = largest_first(-modularity_communities(either_way(paths), seed, 3.0), seed)
    images = scale_rows(paths, 3 * reciprocal(np.sqrt(paths.power(2).sum(axis=1))))[:, order]
    cells, groups = pooled_side(len(order), params) ** 2, len(given.names)
    start = [
        rng.uniform(-0.2, 0.6, (params.kernels, params.kernel_size, params.kernel_size)),
        np.zeros(params.kernels),
        np.zeros((cells * params.kernels, groups)),
        np.log(given.shares.sum(axis=0) + 0.1),
    ]
    weights = [to_tensor(part.astype(np.float32), device).requires_grad_() for part in start]
    decays = [{"params": [w], "weight_decay": _DECAY * (w.ndim == 2)} for w in weights]
    optimiser = torch.optim.AdamW(decays, params.learning_rate, fused=True)
    known = np.flatnonzero(given.known)
    batches = math.ceil(len(known) / _BATCH)
    epochs = max(params.epochs, _LEAST_STEPS // batches)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * batches)
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(known), batches):
            truth = to_tensor(given.shares[batch].toarray(), device)
            optimiser.zero_grad()
            outputs = apply_network(images[batch], weights, params)
            torch.nn.functional.cross_entropy(outputs, truth).backward()
            optimiser.step()
            schedule.step()

    candidates = np.zeros((len(order), min(CANDIDATES, groups)), np.int32)
    chances, wanted = np.zeros(candidates.shape), np.flatnonzero(~given.known)
    for batch in np.array_split(wanted, len(wanted) // (4 * _BATCH) + 1):
        with torch.no_grad():
            shares = to_array(apply_network(images[batch], weights, params).softmax(1))
        candidates[batch] = top_columns(shares, CANDIDATES)
        chances[batch] = np.take_along_axis(shares, candidates[batch], axis=1)
    return complete_groups(given, candidates, chances, np.diff(paths.indptr) > 0)


def image_side(users: int, params: CnnParams) -> int:
    """The side of the square image of a row. Zeros pad it, so that pooling drops no user."""
    return pooled_side(users, params) * params.pool_size + params.kernel_size - 1


def pooled_side(users: int, params: CnnParams) -> int:
    maps = math.isqrt(users - 1) + 1 - (params.kernel_size - 1)
    return max(math.ceil(maps / params.pool_size), 1)


def apply_network(rows: sparse.csr_array, weights: list[Tensor], params: CnnParams) -> Tensor:
    """Score each row for each group. `weights` are those of the kernels and the dense layer."""
    import torch

    from ..numerics.tensors import to_tensor

    kernels, bias, dense, offset = weights
    size, pool, users = params.kernel_size, params.pool_size, rows.shape[1]
    parts = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.astype("f4")
    found = _cut_patches(*parts, image_side(users, params), pooled_side(users, params), size, pool)
    row, cell, patches = (to_tensor(part, kernels.device) for part in found)
    # Each kernel at each place that one pooled cell looks at, as a column over the cell's patch.
    pads = [(x, pool - 1 - x, y, pool - 1 - y) for y in range(pool) for x in range(pool)]
    placed = torch.stack([torch.nn.functional.pad(kernels, pad).flatten(1) for pad in pads])
    maps = (patches @ placed.flatten(0, 1).T).view(len(row), pool * pool, len(kernels))
    change = (maps.max(1).values + bias).relu() - bias.relu()
    used, at = cell.unique(return_inverse=True)
    touched = change.new_zeros(rows.shape[0], len(used), len(kernels)).index_put((row, at), change)
    by_cell = dense.view(-1, len(kernels), len(offset))
    return touched.flatten(1) @ by_cell[used].flatten(0, 1) + bias.relu() @ by_cell.sum(0) + offset


@kernel()
def _cut_patches(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    side: int,
    cells: int,
    size: int,
    pool: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the number and the pixels of each pooled cell that an entry touches."""
    reach = size + pool - 1
    most = len(columns) * ((reach + pool - 1) // pool) ** 2
    rows, numbers = np.empty(most, np.int64), np.empty(most, np.int64)
    patches, slot, count = np.zeros((most, reach * reach), np.float32), np.full(cells**2, -1), 0
    for row in range(len(starts) - 1):
        first = count
        for at in range(starts[row], starts[row + 1]):
            y, x = divmod(columns[at], side)
            for i in range(max((y - reach) // pool + 1, 0), min(y // pool + 1, cells)):
                for j in range(max((x - reach) // pool + 1, 0), min(x // pool + 1, cells)):
                    cell = i * cells + j
                    if slot[cell] < first:
                        slot[cell], rows[count], numbers[count] = count, row, cell
                        count += 1
                    patches[slot[cell], (y - i * pool) * reach + x - j * pool] = values[at]
    return rows[:count], numbers[:count], patches[:count]
