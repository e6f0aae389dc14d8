"""A small BERT encoder with a linear head on the mean of its token vectors, run in 8 bits.

Texts are never padded: their tokens are packed end to end, and attention runs within each. So a
text's logits do not depend on the texts that it is batched with.
"""

import lzma
from functools import lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from ...artifacts.codec import artifact
from ..numerics.threads import map_threads
from .layers import attend, gelu, layer_norm
from .quantise import Embeddings, Linear

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_BATCH_TOKENS = 192  # small enough for the processor's cache


@artifact("starter-layer")
class Layer:
    query_key_value: Linear
    attention_output: Linear
    attention_norm: np.ndarray
    """The layer norm's weight above its bias, as in every `norm`."""
    intermediate: Linear
    output: Linear
    output_norm: np.ndarray


@artifact("starter-encoder")
class Encoder:
    tokenizer: np.ndarray
    """The bytes of a tokenizer.json, compressed with xz."""
    embeddings: Embeddings
    positions: np.ndarray
    norm: np.ndarray
    heads: int
    layers: list[Layer]
    classifier: np.ndarray
    """(width + 1, logits). The last row is the bias."""

    def tokenise(self, texts: list[str]) -> list[list[int]]:
        return [text.ids for text in _load_tokenizer(self).encode_batch_fast(texts)]

    def predict(self, texts: list[str]) -> np.ndarray:
        """The logits of each text."""
        vectors = self.embed(texts)
        logits = [(vectors * column[:-1]).sum(axis=1) + column[-1] for column in self.classifier.T]
        return np.stack(logits, axis=1)

    def embed(self, texts: list[str]) -> np.ndarray:
        """The mean of each text's token vectors after the last layer."""
        tokens = self.tokenise(texts)
        cuts = np.flatnonzero(np.diff(np.cumsum([len(text) for text in tokens]) // _BATCH_TOKENS))
        batches = [tokens[a:b] for a, b in pairwise([0, *(cuts + 1), len(tokens)])]
        return np.concatenate(map_threads(self._forward, batches))

    def _forward(self, texts: list[list[int]]) -> np.ndarray:
        lengths = np.array([len(text) for text in texts])
        states = self.embeddings.look_up(np.fromiter(chain.from_iterable(texts), np.int64))
        states += np.concatenate([self.positions[:length] for length in lengths])
        states = layer_norm(states, self.norm)
        for layer in self.layers:
            attended = attend(layer.query_key_value(states), lengths, self.heads)
            states = layer_norm(states + layer.attention_output(attended), layer.attention_norm)
            widened = gelu(layer.intermediate(states))
            states = layer_norm(states + layer.output(widened), layer.output_norm)
        return np.stack([text.mean(axis=0) for text in np.split(states, np.cumsum(lengths)[:-1])])


@lru_cache(maxsize=4)
def _load_tokenizer(encoder: Encoder) -> Tokenizer:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(lzma.decompress(encoder.tokenizer.tobytes()))
    tokenizer.enable_truncation(len(encoder.positions))  # more than a window can need
    return tokenizer
