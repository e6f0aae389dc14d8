"""Word vectors from the dataset's own posts (HURI, section 4.2)."""

import numpy as np
from pydantic import PositiveInt

from ...artifacts.data import Tokens
from ...artifacts.models import WordVectors
from ...artifacts.outcomes import Skip
from ...artifacts.params import Params
from ..caching import cached_task
from .skipgram import train_skipgram

_PIECE = 1000


class Word2VecParams(Params):
    size: PositiveInt = 128
    """Length of a word vector: the papers' kc."""
    window: PositiveInt = 10
    """How many words on each side count as a word's context."""
    epochs: PositiveInt | None = None
    """By default as many passes as make three million tokens, from 5 to 30."""
    min_count: PositiveInt = 2
    """Rarer words get no vector."""
    pretrained: str | None = None
    """A word2vec, GloVe or fastText file to use instead of training."""
    max_tokens: PositiveInt = 3_000_000
    """Past this many tokens, training reads a seeded sample of about this size."""


@cached_task
def train_word2vec(tokens: Tokens, params: Word2VecParams, seed: int) -> WordVectors:
    """Train word vectors. A user's posts, in time order, form one text."""
    starts = tokens.offsets[:-1][tokens.authors.is_first_distinct().to_numpy()]
    if (total := len(tokens.ids)) > params.max_tokens:
        # Cut long texts up, or the sample would hold a few users only.
        starts = np.union1d(starts, np.arange(0, total, _PIECE))
    ends = np.append(starts[1:], total)
    order = np.random.default_rng(seed).permutation(len(starts))
    order = order[: np.searchsorted(np.cumsum((ends - starts)[order]), params.max_tokens) + 1]
    spans = np.column_stack([starts, ends])[order]
    epochs = params.epochs or int(np.clip(3_000_000 // max(total, 1), 5, 30))
    ids, vectors = train_skipgram(
        tokens.ids, spans, params.size, params.window, epochs, params.min_count, seed
    )
    if not len(ids):
        raise Skip(f"no word other than a stop word occurs {params.min_count} times")
    return WordVectors(tokens.words.gather(ids), vectors)
