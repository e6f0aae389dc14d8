"""Posts as vectors from a pretrained sentence encoder (the ``encoder`` extra)."""

import re
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt

from ...artifacts.data import PostVectors
from ...artifacts.outcomes import Skip
from ...artifacts.params import Params
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.threads import map_threads
from .pretrained import load_sentence_encoder

_BATCH = 32
# The E5 models' cards ask for this prompt wherever vectors are used as features. Their
# configuration does not hold it.
_E5_NAME, _E5_PROMPT = r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", "query: "


class EncoderParams(Params):
    model: str | None = None
    """A Hugging Face name or a folder. Posts are encoded on this machine."""
    download: bool = True
    """Whether a model that is not on this machine may be downloaded."""
    pooling: Literal["configured", "mean"] = "configured"
    """``mean`` averages the last layer, and ignores the model's own pooling, heads and prompt."""
    prompt: str | None = None
    """Text to put before each post, in place of the model's default prompt."""
    max_tokens: PositiveInt = 128
    """Fewer are read if the model takes fewer."""
    posts_per_user: PositiveInt = 50
    """Only a user's latest posts are read."""


@cached_task
def encode_posts(
    posts: pl.DataFrame, users: pl.Series, source: Path | str | None, params: EncoderParams
) -> PostVectors:
    """Encode each post as a vector of length 1. `source` is `params.model`, resolved."""
    if source is None:
        raise Skip("no encoder was named")
    model = load_sentence_encoder(source, params.download, mean_only=params.pooling == "mean")
    import torch
    from sentence_transformers.util import batch_to_device

    from ..numerics.tensors import to_array

    posts = posts.filter(pl.col("text").str.strip_chars() != "")
    posts = posts.group_by("user_id", maintain_order=True).tail(params.posts_per_user)
    if posts.is_empty():
        nothing, size = np.empty(0, np.int32), model.get_embedding_dimension()
        return PostVectors(np.empty((0, size), np.float32), nothing, nothing, len(users))
    texts, prompt = posts["text"].to_list(), _choose_prompt(model, source, params)
    if model.transformers_model is None:  # static embeddings, which take a text of any length
        length = np.array([len(text.split()) for text in texts])
    else:
        model.max_seq_length = _count_usable_tokens(model, params)
        length = np.array(list(map(len, model.tokenizer(texts, truncation=True)["input_ids"])))
    order = np.argsort(length, kind="stable")  # so that a batch needs little padding
    tokenizing = Lock()  # a tokenizer changes its own settings on each call

    def encode(batch: np.ndarray) -> np.ndarray:
        with tokenizing:
            inputs = model.preprocess([texts[at] for at in batch], prompt=prompt)
        with torch.inference_mode():
            vectors = model(batch_to_device(inputs, model.device))["sentence_embedding"]
            return to_array(torch.nn.functional.normalize(vectors[:, : model.truncate_dim].float()))

    vectors = np.vstack(map_threads(encode, np.split(order, range(_BATCH, len(order), _BATCH))))
    author = positions(posts["user_id"], users)
    return PostVectors(vectors[np.argsort(order)], author, length, len(users))


def _choose_prompt(model: Any, source: Path | str, params: EncoderParams) -> str | None:
    if params.prompt is not None or params.pooling == "mean":
        return params.prompt
    if model.default_prompt_name:
        return model.prompts[model.default_prompt_name]
    return _E5_PROMPT if re.fullmatch(_E5_NAME, Path(source).name, re.IGNORECASE) else None


def _count_usable_tokens(model: Any, params: EncoderParams) -> int:
    """Cap `params.max_tokens` at the model's configured length, and at the positions it knows."""
    network, limits = model.transformers_model, [params.max_tokens]
    if params.pooling == "configured":
        limits.append(model.max_seq_length)
    if (known := getattr(network.config, "max_position_embeddings", 0)) > 0:
        # RoBERTa and its like number their positions from after the padding token.
        padding = getattr(getattr(network, "embeddings", None), "padding_idx", -1)
        limits.append(known - padding - 1)
    return min(limits)
