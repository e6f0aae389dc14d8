"""The training loop and the loss that every network shares. Importing this imports torch."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ...numerics.tensors import pick_device, to_tensor
from ...numerics.threads import count_cores
from ..model import OUTPUTS
from .corpora import OFFSETS, WEIGHTS


def training_device() -> torch.device:
    """A GPU if there is one, or else every core."""
    device = pick_device()
    torch.set_num_threads(count_cores())
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape of batch
    return device


def optimise(
    network: torch.nn.Module,
    predict: Callable[[np.ndarray], torch.Tensor],
    posts: pl.DataFrame,
    batches: Sequence[np.ndarray],
    learning_rate: float,
) -> None:
    """Minimise the weighted cross-entropy of each output, with one AdamW step for each batch."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    numbers = posts.select(*OUTPUTS, *WEIGHTS, *OFFSETS).to_numpy().astype(np.float32)
    table = to_tensor(numbers, parameters[0].device)
    optimiser = torch.optim.AdamW(parameters, learning_rate, fused=True)
    warm_up = 0.06 * len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1 - step / len(batches))
    )
    # Each post counts the same, however many fit into its batch.
    mean_size = sum(map(len, batches)) / len(batches)
    network.train()
    for rows in batches:
        targets, weights, offsets = table[rows].chunk(3, dim=1)
        logits = predict(rows) + offsets
        loss = binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
        (loss / mean_size).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 3.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    network.eval()
