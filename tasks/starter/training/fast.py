"""Training the fast model on all posts, and collecting the lexicon."""

import numpy as np
import polars as pl

from ...caching import cached_task
from ..fast import WIDTH, FastModel
from ..lexicon import Lexicon
from ..model import OUTPUTS
from ..windows import cut_windows
from ..words import hash_words

_BUCKETS = 2**18
_HIDDEN_UNITS = 48
_BATCH_POSTS, _EPOCHS, _DROPOUT = 1024, 2, 0.3
_LEXICON_BUCKETS = 2**19
_LEXICON_WORDS = 12_000


@cached_task
def train_fast(posts: pl.DataFrame, seed: int) -> FastModel:
    """Learn each post's targets from its first window."""
    import torch
    from torch.nn.functional import dropout, embedding_bag

    from ...numerics.tensors import to_array, to_tensor
    from .optimise import optimise, training_device

    posts = posts.sample(fraction=1, shuffle=True, seed=seed)
    windows = cut_windows(posts["text"])
    posts = posts.with_columns(text=pl.Series(windows.texts(windows.first)))
    words, device = hash_words(cut_windows(posts["text"])), training_device()
    features = to_tensor(words.features & (_BUCKETS - 1), device)
    starts = to_tensor(words.feature_bounds, device)
    counts = np.diff(words.window_bounds)
    owners = to_tensor(np.repeat(np.arange(len(posts)), counts), device)
    torch.manual_seed(seed)
    table = torch.nn.Embedding(_BUCKETS, WIDTH)
    torch.nn.init.normal_(table.weight, std=0.005)
    hidden = torch.nn.Linear(2 * WIDTH, _HIDDEN_UNITS)
    output = torch.nn.Linear(_HIDDEN_UNITS, len(OUTPUTS))

    def predict(rows: np.ndarray) -> torch.Tensor:
        first, last = words.window_bounds[[rows[0], rows[-1] + 1]]
        start, end = words.feature_bounds[[first, last]]
        vectors = embedding_bag(
            features[start:end].long(),
            table.weight,
            starts[first:last] - start,
            mode="sum",
            per_sample_weights=dropout(torch.ones(end - start, device=device), _DROPOUT),
        )
        index = (owners[first:last, None] - rows[0]).expand_as(vectors)
        zeros = vectors.new_zeros(len(rows), WIDTH)
        mean = zeros.scatter_reduce(0, index, vectors, "mean", include_self=False)
        largest = zeros.scatter_reduce(0, index, vectors, "amax")
        return output(hidden(torch.cat([mean, largest], dim=1)).relu())

    batches = np.array_split(np.arange(len(posts)), len(posts) // _BATCH_POSTS + 1)
    network = torch.nn.ModuleList([table, hidden, output]).to(device)
    optimise(network, predict, posts, batches * _EPOCHS, 5e-3)
    scale = float(np.abs(to_array(table.weight)).max()) / 127
    return FastModel(
        np.rint(to_array(table.weight) / scale).astype(np.int8),
        np.vstack([to_array(hidden.weight).T * scale, to_array(hidden.bias)]).copy(),
        np.vstack([to_array(output.weight).T, to_array(output.bias)]).copy(),
    )


@cached_task
def collect_lexicon(posts: pl.DataFrame) -> Lexicon:
    """Mark the commonest words of each language."""
    languages = ["en", *sorted(set(posts["language"]) - {"en"})]
    table = np.zeros(_LEXICON_BUCKETS, np.uint16)
    for bit, language in enumerate(languages):
        words = hash_words(cut_windows(posts.filter(pl.col("language") == language)["text"]))
        stems, counts = np.unique(words.stems[words.letters > 0], return_counts=True)
        common = np.argsort(-counts, kind="stable")[: min(_LEXICON_WORDS, (counts > 1).sum())]
        table[stems[common] & (_LEXICON_BUCKETS - 1)] |= 1 << bit
    return Lexicon(languages, table)
