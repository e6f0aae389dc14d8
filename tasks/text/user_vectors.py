"""What a user writes, as one vector (HURI, equation 1)."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import PostVectors, Tokens, Vectors
from ...artifacts.models import WordVectors
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.matrices import count_pairs, reciprocal, scale_rows
from ..numerics.threads import map_threads

_BLOCK, _BLOCK_TOKENS = 100_000, 4_000_000


@cached_task
def sum_word_vectors(tokens: Tokens, words: WordVectors, users: pl.Series) -> Vectors:
    """The sum of a user's word vectors at length 1: its length only says how much they post."""
    known = positions(tokens.words, words.words), len(words.words)
    sums = _count(positions(tokens.authors, users), len(users), tokens, *known) @ words.vectors
    lengths = np.linalg.norm(sums, axis=1)
    sums *= reciprocal(lengths)[:, None]
    return Vectors(sums, lengths > 0)


@cached_task
def sum_post_vectors(tokens: Tokens, words: WordVectors, users: pl.Series) -> PostVectors:
    """Sum the word vectors of each post with a known word, kept as counts to save memory."""
    posts = len(tokens.authors)
    counts = _count(
        np.arange(posts), posts, tokens, positions(tokens.words, words.words), len(words.words)
    )
    sums = (counts[at : at + _BLOCK] @ words.vectors for at in range(0, posts or 1, _BLOCK))
    lengths = np.concatenate([np.linalg.norm(block, axis=1) for block in sums])
    kept, author = np.flatnonzero(lengths), positions(tokens.authors, users)
    shares, length = scale_rows(counts, reciprocal(lengths)), np.diff(tokens.offsets)
    return PostVectors(shares[kept], author[kept], length[kept], len(users), words.vectors)


def count_words(tokens: Tokens, users: pl.Series) -> sparse.csr_array:
    """Count each user's uses of each word."""
    author, word = positions(tokens.authors, users), np.arange(len(tokens.words), dtype=np.int32)
    return _count(author, len(users), tokens, word, len(word))


def _count(
    group: np.ndarray, groups: int, tokens: Tokens, column: np.ndarray, columns: int
) -> sparse.csr_array:
    """Count words by group, in blocks.

    Groups x columns, in blocks. `group` is each post's, rising, and `column` each word's.
    """
    firsts = np.searchsorted(
        tokens.offsets, np.arange(_BLOCK_TOKENS, len(tokens.ids), _BLOCK_TOKENS)
    )
    cuts = np.unique([0, *group[firsts[firsts < len(group)]], groups])

    def count(at: int) -> sparse.csr_array:
        first, last = np.searchsorted(group, cuts[at : at + 2])
        offsets = tokens.offsets[first : last + 1]
        rows, words = (
            np.repeat(group[first:last] - cuts[at], np.diff(offsets)),
            tokens.ids[offsets[0] : offsets[-1]],
        )
        return count_pairs(rows, column[words], (cuts[at + 1] - cuts[at], columns))

    blocks = map_threads(count, range(len(cuts) - 1))
    return sparse.vstack(blocks or [sparse.csr_array((0, columns), dtype=np.float32)], format="csr")
