"""Nearly equal texts within the window, by prefix filtering (Bayardo, Ma and Srikant, 2007).

With each post's words sorted from rare to common, two similar posts must share one of their first
few. So a post is compared only with the recent ones that have one of those.
"""

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ..numerics.kernels import kernel
from .matches import MOST_EXACT_MATCHES, Matches, count_sharers, find_stock, refuse_too_many
from .params import CoordinationParams
from .shares import Actions, Shares, find_quotations, find_reposts

FEWEST_WORDS = 5
_COMPARED_PER_MATCH, _BUDGET, _FEWEST_COMPARED = 20, 20_000_000, 4


def match_similar(
    tokens: Tokens,
    posts: pl.LazyFrame,
    texts: Shares,
    actions: Actions,
    params: CoordinationParams,
    exact: bool,
) -> Matches:
    """Reposts are left out, and equal `texts` are a kind of their own."""
    count = len(actions.time)
    text, stock = (
        np.arange(count, dtype=np.int32) + np.int32(len(texts.thing)),
        np.zeros(count, bool),
    )
    text[texts.action] = texts.thing
    stock[texts.action] = find_stock(texts, actions, 2)
    sharers = np.ones(count, np.int32)
    sharers[texts.action] = count_sharers(texts, actions)
    rank = np.argsort(np.argsort(tokens.uses(), kind="stable")).astype(np.int32)
    post = np.where((actions.post >= 0) & ~find_reposts(posts)[actions.post], actions.post, -1)
    stock |= find_quotations(posts)[post]
    words, bounds = _sort_words(rank, tokens.ids, tokens.offsets, post)
    depth = count if exact else max(_BUDGET // count, _FEWEST_COMPARED)
    steps = _COMPARED_PER_MATCH * MOST_EXACT_MATCHES if exact else 2**62
    most = MOST_EXACT_MATCHES + 1 if exact else _BUDGET // 2
    search = words, bounds, len(rank), actions.time, text, params.microseconds, params.similarity
    while (found := _find_similar(*search, depth, steps, most)).shape[1] == most:
        refuse_too_many(most * exact, "similar")
        depth //= 4
    first, second = found
    others = np.bincount(found.ravel(), minlength=count)
    crowd = np.maximum(others[first], others[second])
    return Matches(
        "similar",
        first,
        second,
        (text[first], text[second]),
        first,
        crowd,
        np.maximum(sharers[first], sharers[second]),
        stock[first] | stock[second],
    )


@kernel()
def _sort_words(
    rank: np.ndarray, ids: np.ndarray, offsets: np.ndarray, post: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each action's distinct words by `rank`, or none if they are too few."""
    words, bounds = np.empty(len(ids), np.int32), np.zeros(len(post) + 1, np.int64)
    last = np.full(len(rank), -1)
    for action in range(len(post)):
        start = end = bounds[action]
        for at in range(
            offsets[post[action]], offsets[post[action] + 1] if post[action] >= 0 else 0
        ):
            if last[ids[at]] != action:
                last[ids[at]], place = action, end
                while place > start and words[place - 1] > rank[ids[at]]:
                    words[place] = words[place - 1]
                    place -= 1
                words[place], end = rank[ids[at]], end + 1
        bounds[action + 1] = end if end - start >= FEWEST_WORDS else start
    return words, bounds


@kernel()
def _find_similar(
    words: np.ndarray,
    bounds: np.ndarray,
    vocabulary: int,
    time: np.ndarray,
    text: np.ndarray,
    window: int,
    least: float,
    depth: int,
    steps: int,
    most: int,
) -> np.ndarray:
    """Pairs of actions, as two rows. It gives up with `most` of them, or after `steps`.

    For each of its first words, an action looks at the last `depth` others with that word.
    """
    found, count = np.empty((2, most), np.int32), 0
    newest, older = np.full(vocabulary, -1), np.empty(bounds[-1], np.int64)
    owner, compared = np.empty(bounds[-1], np.int32), np.full(len(time), -1)
    held, entries = np.full(vocabulary, -1), 0
    for action in range(len(time)):
        start, size = bounds[action], bounds[action + 1] - bounds[action]
        for at in range(start, start + size):
            held[words[at]] = action
        for at in range(start, start + min(size - int(np.ceil(least * size - 1e-9)) + 1, size)):
            entry = newest[words[at]]
            for _ in range(depth):
                if entry < 0 or time[action] - time[owner[entry]] > window:
                    break
                other, entry, steps = owner[entry], older[entry], steps - 1
                if compared[other] != action and text[other] != text[action]:
                    compared[other], shared = action, 0
                    for place in range(bounds[other], bounds[other + 1]):
                        shared += held[words[place]] == action
                    if shared >= least * (size + bounds[other + 1] - bounds[other] - shared) - 1e-9:
                        found[0, count], found[1, count], count = other, action, count + 1
                if count == most or steps < 0:
                    return found
            older[entries], owner[entries] = newest[words[at]], action
            newest[words[at]], entries = entries, entries + 1
    return found[:, :count]
