"""The CNN on blogcatalog3 with its paper's settings, and with each of our departures undone.

This is a plain, dense network, since the paper's input joins nearly every pair of users.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from riskweave.flows.dataset import open_dataset
from riskweave.flows.graphs import whole_graph
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run
from riskweave.tasks.communities.groups import index_groups
from riskweave.tasks.communities.louvain import modularity_communities
from riskweave.tasks.numerics.matrices import either_way

_SHARE, _SIDE = 0.9, 102


@dataclass(frozen=True)
class Setup:
    all_paths: bool = False
    ordered: bool = True
    scaled: bool = True
    decay: float = 8.0
    kernels: int = 10
    learning_rate: float = 0.003
    epochs: int = 4
    own_training: bool = True
    """Our initial weights and falling learning rate, in place of torch's defaults."""


OURS, PAPER = Setup(), Setup(True, False, False, 0, 10, 0.001, 12, False)
SETUPS = {
    "ours": OURS,
    "with every path of two steps": replace(OURS, all_paths=True),
    "without the order by community": replace(OURS, ordered=False),
    "without scaled rows": replace(OURS, scaled=False),
    "without weight decay": replace(OURS, decay=0),
    "the paper's: 10 kernels, rate 0.001, 12 epochs": PAPER,
    "the paper's: 3 kernels, rate 0.01, 12 epochs": replace(PAPER, kernels=3, learning_rate=0.01),
}


def cnn(data: Path, work: Path):
    import torch

    with Run().active():
        opened = open_dataset(str(data / "blogcatalog3"), Settings())
        paths, ties = whole_graph(opened, "paths").result(), opened.ties().result()
        y = torch.tensor(
            index_groups.submit(opened.tables["groups"], opened.users()).result().shares.toarray()
        )
    direct = ties.toarray() > 0
    every = np.where(direct, 1, np.exp(-1) * (ties @ direct.astype("f4") > 0)).astype("f4")
    np.fill_diagonal(every, 0)
    order = np.argsort(modularity_communities(either_way(paths), 0, 3.0), kind="stable")
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [round(_SHARE * len(y))])

    def micro_f1(scores) -> float:
        told = scores.argsort(1, descending=True).argsort(1) < y[test].sum(1, keepdim=True)
        return 100 * float((told * y[test]).sum() / y[test].sum())

    yield ["Micro-F1, 90% known", "at the end", "at the best epoch", "training loss"]
    for name, setup in SETUPS.items():
        x = torch.tensor(
            (every if setup.all_paths else paths.toarray())[
                :, order if setup.ordered else slice(None)
            ]
        )
        x = 3 * torch.nn.functional.normalize(x) if setup.scaled else x
        images = torch.nn.functional.pad(x, (0, _SIDE**2 - len(x))).view(-1, 1, _SIDE, _SIDE)
        epochs = [
            (micro_f1(scores), loss) for scores, loss in _train(images, y, train, test, setup)
        ]
        yield [name, f"{epochs[-1][0]:.1f}", f"{max(epochs)[0]:.1f}", f"{epochs[-1][1]:.2f}"]

    x, mean = torch.nn.functional.normalize(torch.tensor(every)), y[train].mean(0)
    inner, outer = x[train] @ x[train].T, x[test] @ x[train].T
    fits = (
        torch.linalg.solve(inner + penalty * torch.eye(len(train)), y[train] - mean)
        for penalty in (0.1, 0.5, 2.5)
    )
    yield [
        "ridge regression on the paper's input, at its best penalty",
        "",
        f"{max(micro_f1(outer @ fit + mean) for fit in fits):.1f}",
        "",
    ]


def _train(images, y, train, test, setup: Setup):
    """After each epoch, the scores of the `test` users and the mean loss."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    kernels, dense = nn.Conv2d(1, setup.kernels, 3), nn.Linear(setup.kernels * 2500, y.shape[1])
    network = nn.Sequential(kernels, nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), dense).to(
        memory_format=torch.channels_last
    )
    if setup.own_training:
        (
            kernels.weight.data.uniform_(-0.2, 0.6),
            kernels.bias.data.zero_(),
            dense.weight.data.zero_(),
        )
        dense.bias.data = (y[train].sum(0) + 0.1).log()
    groups = [
        {"params": [w], "weight_decay": setup.decay * (w.ndim == 2)} for w in network.parameters()
    ]
    optimiser, batches = torch.optim.AdamW(groups, setup.learning_rate), len(train) // 128
    schedule = torch.optim.lr_scheduler.LinearLR(
        optimiser, 1, 0 if setup.own_training else 1, setup.epochs * batches
    )
    for rng in map(np.random.default_rng, range(setup.epochs)):
        losses = []
        for batch in np.array_split(rng.permutation(train), batches):
            optimiser.zero_grad()
            (loss := nn.functional.cross_entropy(network(images[batch]), y[batch])).backward()
            optimiser.step(), schedule.step(), losses.append(loss.item())
        with torch.no_grad():
            scores = network(images[test])
        yield scores, np.mean(losses)
