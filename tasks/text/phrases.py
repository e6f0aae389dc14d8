"""Where phrases occur in posts, as whole stemmed words."""

from bisect import bisect_left

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ..ingest.lookup import positions
from ..numerics.kernels import kernel
from ..numerics.matrices import count_pairs
from .stems import TextParams, stem_words

Phrase = list[list[str]]
"""For each place in a phrase, the words that may stand there.

``word*`` is any word that begins so. No words at all allow any word, except in the first place.
"""


def find_phrases(
    tokens: Tokens, phrases: list[Phrase], text: TextParams
) -> tuple[np.ndarray, np.ndarray]:
    """The post and the phrase of every match. A hashtag is its word."""
    words = tokens.words.str.strip_prefix("#")
    places = [place for phrase in phrases for place in phrase]
    wanted = [(at, word.removeprefix("#")) for at, place in enumerate(places) for word in place]
    whole = [(at, word) for at, word in wanted if not word.endswith("*")]
    stems = stem_words(
        pl.concat([words, pl.Series([w for _, w in whole], dtype=pl.String)]), text, False
    )
    number = positions(stems, distinct := stems.unique())
    have = count_pairs(np.arange(len(words)), number[: len(words)], (len(words), len(distinct)))
    at = np.array([at for at, _ in whole], np.int32)
    fits = have @ count_pairs(number[len(words) :], at, (len(distinct), len(places)))
    if prefixes := [(at, word[:-1]) for at, word in wanted if word.endswith("*")]:
        order, ordered = words.arg_sort().to_numpy(), words.sort().to_list()
        spans = [
            order[bisect_left(ordered, start) : bisect_left(ordered, start + "\U0010ffff")]
            for _, start in prefixes
        ]
        at = np.repeat([at for at, _ in prefixes], list(map(len, spans)))
        fits += count_pairs(np.concatenate(spans), at, fits.shape)
    fits.sort_indices()
    lengths = np.array([len(phrase) for phrase in phrases], np.int64)
    opens = np.full(len(places), -1)
    opens[np.cumsum(lengths) - lengths] = np.arange(len(phrases))
    free = np.array([not place for place in places], bool)
    table = fits.indptr.astype(np.int64), fits.indices.astype(np.int64), opens, lengths, free
    given = tokens.ids, tokens.offsets, *table
    found = np.empty((2, _match(*given, np.empty((2, 0), np.int32))), np.int32)
    _match(*given, found)
    return found[0], found[1]


@kernel()
def _match(
    ids: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    opens: np.ndarray,
    lengths: np.ndarray,
    free: np.ndarray,
    found: np.ndarray,
) -> int:
    """Count the matches, and write those that `found` has room for."""
    count = 0
    for post in range(len(offsets) - 1):
        for at in range(offsets[post], offsets[post + 1]):
            for entry in range(starts[ids[at]], starts[ids[at] + 1]):
                place = places[entry]
                phrase = opens[place]
                if phrase < 0 or at + lengths[phrase] > offsets[post + 1]:
                    continue
                for step in range(1, lengths[phrase]):
                    word, fitting = ids[at + step], free[place + step]
                    for other in range(starts[word], starts[word + 1]):
                        fitting |= places[other] == place + step
                    if not fitting:
                        break
                else:
                    if count < found.shape[1]:
                        found[0, count], found[1, count] = post, phrase
                    count += 1
    return count
