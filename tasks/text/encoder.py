"""Posts as vectors from a pretrained sentence encoder (the ``encoder`` extra)."""

from pathlib import Path

import numpy as np
import polars as pl
from pydantic import PositiveInt

from riskweave.artifacts.data import PostVectors
from riskweave.artifacts.outcomes import Skip
from riskweave.artifacts.params import Params
from riskweave.tasks.ingest.users import positions
from riskweave.tasks.pretrained import load_pretrained
from riskweave.tasks.threads import map_threads

_BATCH = 32


class EncoderParams(Params):
    model: str | None = None
    """A Hugging Face name or a folder. Posts are encoded on this machine."""
    download: bool = True
    max_tokens: PositiveInt = 128
    posts_per_user: PositiveInt = 50
    """Only a user's latest posts are read."""


def encode_posts(
    posts: pl.DataFrame, users: pl.Series, source: Path | str | None, params: EncoderParams
) -> PostVectors:
    """The mean of the last layer over each post's tokens. `source` is `params.model`, resolved."""
    if source is None:
        raise Skip("no encoder was named")
    tokenizer, network = load_pretrained(source, "AutoTokenizer", params.download)
    import torch

    from riskweave.tasks.tensors import to_array

    posts = posts.filter(pl.col("text").str.strip_chars() != "")
    posts = posts.group_by("user_id", maintain_order=True).tail(params.posts_per_user)
    if posts.is_empty():
        nothing = np.empty(0, np.int32)
        return PostVectors(
            np.empty((0, network.config.hidden_size), np.float32), nothing, nothing, len(users)
        )
    ids = tokenizer(posts["text"].to_list(), truncation=True, max_length=params.max_tokens)[
        "input_ids"
    ]
    length = np.array([len(post) for post in ids])
    order = np.argsort(length, kind="stable")  # so that a batch needs little padding

    def encode(batch: np.ndarray) -> np.ndarray:
        inputs = tokenizer.pad({"input_ids": [ids[at] for at in batch]}, return_tensors="pt")
        inputs = inputs.to(network.device)
        with torch.inference_mode():
            mask = inputs["attention_mask"][..., None]
            mean = (network(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
            return to_array(torch.nn.functional.normalize(mean.float()))

    vectors = np.vstack(map_threads(encode, np.split(order, range(_BATCH, len(order), _BATCH))))
    author = positions(posts["user_id"], users)
    return PostVectors(vectors[np.argsort(order)], author, length, len(users))
