"""iRadical's graph for data without edges (section 3.2.1): users joined by the words they share."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Tokens
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..numerics.matrices import (
    binary,
    count_pairs,
    either_way,
    entry_rows,
    keep_rows,
    with_values,
)
from ..numerics.products import paired_products, strongest_products
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from ..text.user_vectors import count_words

ALL_PAIRS_UP_TO, NEAREST = 200, 15


@cached_task
def build_word_graph(
    stems: Tokens, users: pl.Series, seed: int, only: np.ndarray | None = None
) -> sparse.csr_array:
    """Join users who write the same words.

    A pair weighs shared words / (words of A + words of B), each word counted once.

    Past 200 users, each keeps the 15 heaviest of their pairs. With `only`, just the users that
    it marks choose pairs, though from among everyone.
    """
    used = binary(count_words(stems, users))
    sizes = np.diff(used.indptr)
    count = len(users) if np.count_nonzero(sizes) <= ALL_PAIRS_UP_TO else NEAREST
    count = min(count, ALL_PAIRS_UP_TO)
    choosing = used if only is None else keep_rows(used, only)
    pairs = strongest_products(choosing, used.T.tocsr(), 2 * count, seed, sizes=sizes)
    if not pairs.nnz:
        raise Skip("no two users share a word")
    weights = paired_products(used, pairs) / (sizes[entry_rows(pairs)] + sizes[pairs.indices])
    first, second, weights = top_entries(shuffle_rows(with_values(pairs, weights), seed), count)
    return either_way(count_pairs(first, second, pairs.shape, weights))
