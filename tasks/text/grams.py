"""Words, word pairs and character n-grams, hashed so that a model needs no vocabulary.

A word is spelt out once, not at each use, and the posts x n-grams matrix is never formed.
Saved models depend on these hashes: they are part of the model format.
"""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Grams, Tokens
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.kernels import kernel
from ..numerics.matrices import count_pairs

HASHES = 1 << 22
_SHORTEST, _LONGEST, _MOST_LETTERS = 2, 5, 40
# A word has some twenty character n-grams, which would drown a whole word or pair of weight 1.
_WHOLE = 2.2
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@cached_task
def hash_grams(tokens: Tokens, users: pl.Series) -> Grams:
    codes = hash_names(tokens.words)
    length = np.diff(tokens.offsets).astype(np.int32)
    used = np.zeros(HASHES, bool)
    _mark_pairs(codes, tokens.ids, tokens.offsets, used)
    pairs, words = np.flatnonzero(used), len(codes)
    column = np.cumsum(used, dtype=np.int32) + np.int32(words - 1)
    # Room for every word and pair. Pages beyond the last distinct one are never touched.
    terms, numbers = (
        np.empty(2 * len(tokens.ids), np.int32),
        np.empty(2 * len(tokens.ids), np.float32),
    )
    starts = _count_terms(codes, tokens.ids, tokens.offsets, column, terms, numbers)
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    counts = sparse.csr_array(
        (numbers[: starts[-1]], terms[: starts[-1]], starts), (len(length), words + len(pairs))
    )
    word, gram = _hash_characters(*_code_points(" " + tokens.words.str.head(_MOST_LETTERS) + " "))
    whole = np.concatenate([to_bucket(codes), pairs])
    spelling = count_pairs(
        np.concatenate([word, np.arange(len(whole))]),
        np.concatenate([gram, whole]),
        (len(whole), HASHES),
        np.concatenate([np.ones(len(word)), np.full(len(whole), _WHOLE)]),
    )
    return Grams(counts, spelling, positions(tokens.authors, users), length, len(users))


@cached_task
def hash_objects(interactions: pl.DataFrame, users: pl.Series) -> Grams:
    """Hash each user's objects and tags, as if they were the words of one post.

    Places are left to the location view, which alone cannot flag anyone.
    """
    interactions = interactions.filter(pl.col("lat").is_null())
    if interactions.is_empty():
        raise Skip("every interaction is with a place")
    tags = interactions.filter(pl.col("tag") != "")
    owner = positions(pl.concat([interactions["user_id"], tags["user_id"]]), users)
    names = pl.concat([interactions["object_id"], "tag\n" + tags["tag"]])
    terms = names.unique().sort()
    authors, author = np.unique(owner, return_inverse=True)
    counts = count_pairs(author, positions(names, terms), (len(authors), len(terms)))
    spelling = count_pairs(
        np.arange(len(terms)), to_bucket(hash_names(terms)), (len(terms), HASHES)
    )
    return Grams(counts, spelling, authors, np.diff(counts.indptr), len(users))


@cached_task
def join_posts(grams: Grams, sample_weight: np.ndarray | None) -> Grams:
    """Join each user's posts into one. For a sample, its length is scaled up to all their posts."""
    authors, author = np.unique(grams.author, return_inverse=True)
    joining = count_pairs(author, np.arange(len(author)), (len(authors), len(author)))
    length = np.bincount(author, grams.length) * (
        1 if sample_weight is None else sample_weight[authors]
    )
    return Grams(joining @ grams.counts, grams.spelling, authors, length, grams.users)


def hash_names(names: pl.Series) -> np.ndarray:
    return _hash_whole(*_code_points(names))


@kernel()
def to_bucket(code: Any) -> Any:
    """The hash bucket of one 64-bit code, or of each in an array."""
    return ((code ^ (code >> np.uint64(29))) * _FNV_PRIME >> np.uint64(20)) & np.uint64(HASHES - 1)


def _code_points(words: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    points = np.frombuffer("".join(words.to_list()).encode("utf-32-le"), "<u4")
    return points, np.concatenate(
        [[0], np.cumsum(words.str.len_chars().to_numpy(), dtype=np.int64)]
    )


@kernel()
def _hash_whole(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    codes = np.full(len(bounds) - 1, ~_FNV_START)  # another start than that of an n-gram
    for word in range(len(codes)):
        for point in points[bounds[word] : bounds[word + 1]]:
            codes[word] = (codes[word] ^ np.uint64(point)) * _FNV_PRIME
    return codes


@kernel()
def _pair(codes: np.ndarray, ids: np.ndarray, at: int) -> int:
    return to_bucket(codes[ids[at]] * _FNV_PRIME + codes[ids[at + 1]])


@kernel()
def _mark_pairs(codes: np.ndarray, ids: np.ndarray, offsets: np.ndarray, used: np.ndarray) -> None:
    for post in range(len(offsets) - 1):
        for at in range(offsets[post], offsets[post + 1] - 1):
            used[_pair(codes, ids, at)] = True


@kernel()
def _count_terms(
    codes: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    column: np.ndarray,
    terms: np.ndarray,
    numbers: np.ndarray,
) -> np.ndarray:
    """Fills in a CSR matrix's indices and values, and gives its row starts."""
    starts, slot, filled = np.zeros(len(offsets), np.int64), np.full(column[-1] + 1, -1), 0
    for post in range(len(offsets) - 1):
        end = offsets[post + 1]
        for step in range(2 * offsets[post], 2 * end - 1):
            term = column[_pair(codes, ids, step // 2)] if step % 2 else ids[step // 2]
            if slot[term] < starts[post]:
                slot[term], terms[filled], numbers[filled] = filled, term, 0
                filled += 1
            numbers[slot[term]] += 1
        starts[post + 1] = filled
    return starts


@kernel()
def _hash_characters(points: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found, count = np.empty((2, len(points) * (_LONGEST - _SHORTEST + 1)), np.int32), 0
    for word in range(len(bounds) - 1):
        for start in range(bounds[word], bounds[word + 1]):
            code = _FNV_START
            for end in range(start, min(start + _LONGEST, bounds[word + 1])):
                code = (code ^ np.uint64(points[end])) * _FNV_PRIME
                if end - start + 1 >= _SHORTEST:
                    found[0, count], found[1, count] = word, to_bucket(code)
                    count += 1
    return found[0, :count], found[1, :count]
