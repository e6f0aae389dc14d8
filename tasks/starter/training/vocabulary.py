"""Pruning the vocabulary of a multilingual encoder."""

import json

import numpy as np
import polars as pl
from tokenizers import Tokenizer


def prune_vocabulary(
    tokenizer: Tokenizer, texts: pl.Series, size: int
) -> tuple[Tokenizer, np.ndarray]:
    """A unigram tokenizer with `size` tokens, and the number that each had before.

    Kept are the special tokens, those that `texts` use often, and then the most likely ones in
    the encoder's own training text, which serve the languages that have no corpus.
    """
    tokenizer.no_padding()
    described = json.loads(tokenizer.to_str())
    pieces = described["model"]["vocab"]
    if described["model"]["type"] != "Unigram" or len(pieces) <= size:
        return tokenizer, np.arange(tokenizer.get_vocab_size())
    used = [token for text in tokenizer.encode_batch_fast(texts.to_list()) for token in text.ids]
    priority = np.array([score + 3 * (len(piece) == 1) for piece, score in pieces])
    priority[np.bincount(used, minlength=len(pieces)) >= 3] = 0
    # The special tokens that start the vocabulary keep their numbers, and the others are dropped.
    special = described["added_tokens"]
    described["added_tokens"] = [token for i, token in enumerate(special) if token["id"] == i]
    priority[: len(described["added_tokens"])] = np.inf
    kept = np.sort(np.argsort(-priority, kind="stable")[:size])
    described["model"]["vocab"] = [pieces[token] for token in kept]
    return Tokenizer.from_str(json.dumps(described)), kept
