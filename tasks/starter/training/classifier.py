"""A pretrained encoder with a linear head, as it is trained. Importing this imports torch."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import torch
from tokenizers import Tokenizer

from ...numerics.tensors import to_tensor
from ..model import OUTPUTS
from .optimise import optimise, training_device

_LONGEST = 72
_PADDING = -1


class Classifier(torch.nn.Module):
    def __init__(self, network: Any, tokenizer: Tokenizer, batch_tokens: int, seed: int) -> None:
        super().__init__()
        self.batch_tokens, self.rng = batch_tokens, np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.network, self.tokenizer = network, tokenizer
        self.head = torch.nn.Linear(network.config.hidden_size, len(OUTPUTS))
        torch.nn.init.constant_(self.head.bias, -2)
        network.get_input_embeddings().requires_grad_(False)  # rare words keep their meaning
        for module in network.modules():  # one pass cannot overfit, and dropout is slow on a CPU
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
        self.to(training_device())

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.network(tokens, attention_mask=mask).last_hidden_state
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    def fit(self, posts: pl.DataFrame, epochs: int, learning_rate: float) -> None:
        texts = TokenisedTexts(posts["text"], self.tokenizer)
        batches = [
            rows for _ in range(epochs) for rows in texts.batches(self.batch_tokens, self.rng)
        ]
        optimise(self, lambda rows: texts.apply(self, rows), posts, batches, learning_rate)


class TokenisedTexts:
    def __init__(self, texts: pl.Series, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.enable_truncation(_LONGEST)
        self.device = training_device()
        tokens = np.full((len(texts), _LONGEST), _PADDING, np.int32)
        for start in range(0, len(texts), step := 20_000):
            part = texts[start : start + step].to_list()
            ids = [text.ids for text in tokenizer.encode_batch_fast(part)]
            filled = np.arange(_LONGEST) < np.array([len(text) for text in ids])[:, None]
            tokens[start : start + step][filled] = np.fromiter(chain.from_iterable(ids), np.int32)
        self.lengths = (tokens != _PADDING).sum(axis=1)
        self.tokens = to_tensor(tokens, self.device)

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Rows of similar length with about `size` tokens together, in a random order."""
        order = np.argsort(self.lengths * rng.uniform(1, 1.1, len(self.lengths)))
        # Very short texts count for more, or a few batches would hold most of the posts.
        batch = np.cumsum(self.lengths[order].clip(20)) // size
        batches = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
        return [batches[i] for i in rng.permutation(len(batches))]

    def apply(self, network: Callable[..., torch.Tensor], rows: np.ndarray) -> torch.Tensor:
        tokens = self.tokens[rows, : self.lengths[rows].max()].long()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.device.type == "cuda"):
            return network(tokens.clamp(min=0), tokens != _PADDING).float()
