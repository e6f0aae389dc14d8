"""Nearly equal texts within the window, by prefix filtering (Bayardo, Ma and Srikant, 2007).

With each post's words sorted from rare to common, two similar posts must share one of their first
few. So a post is compared only with the recent ones that have one of those.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...artifacts.data import Tokens
from ..numerics.kernels import kernel
from ..numerics.prefetching import AHEAD, prefetch
from .audiences import Audiences, find_audiences
from .matches import MOST_EXACT_MATCHES, Matches, count_near, find_stock, refuse_too_many
from .params import CoordinationParams
from .shares import Actions, Borrowed, Shares, count_sharers

FEWEST_WORDS = 5
_COMPARED_PER_MATCH, _BUDGET, _FEWEST_COMPARED = 20, 20_000_000, 8
_COMPARED_PER_WORD = 1_000_000
_BLOCK = 50_000


def match_similar(
    tokens: Tokens,
    borrowed: Borrowed,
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
    stock[texts.action] = find_stock(texts, 2)
    sharers = np.ones(count, np.int32)
    sharers[texts.action] = texts.sharers[texts.thing]
    uses = tokens.uses()
    rank = np.argsort(np.argsort(uses, kind="stable")).astype(np.int32)
    post = np.where((actions.post >= 0) & ~borrowed.repost[actions.post], actions.post, -1)
    stock |= borrowed.quotation[post]
    search = partial(_search, tokens, rank, post, actions.time, text, params)
    if exact:
        most = MOST_EXACT_MATCHES + 1
        found = search(np.full(len(rank), count), _COMPARED_PER_MATCH * MOST_EXACT_MATCHES, most)
        refuse_too_many(found.shape[1], "similar")
    else:
        found = _search_within_budget(search, np.sort(uses), count, len(tokens.ids))
    first, second = found[:2]
    others = np.zeros(count, np.int32)
    np.add.at(others, found[:2].ravel(), np.int32(1))
    crowd = np.maximum(others[first], others[second])
    stock, audiences = stock[first] | stock[second], None
    if not exact:
        stock[~stock], audiences = _group_phrases(found[:, ~stock], actions, params.microseconds)
    return Matches(
        "similar",
        first,
        second,
        (text[first], text[second]),
        first,
        crowd,
        np.maximum(sharers[first], sharers[second]),
        stock,
        audiences,
    )


def _search_within_budget(
    search: Callable[[np.ndarray, int, int], np.ndarray], uses: np.ndarray, actions: int, words: int
) -> np.ndarray:
    """The commoner a word, the fewer posts are compared by it. `uses` is by rank."""
    per_word, most = _COMPARED_PER_WORD, _BUDGET // 2 + actions
    while True:
        depth = np.clip(per_word // (uses + 1), 1, max(_BUDGET // actions, _FEWEST_COMPARED))
        most = most if depth.max(initial=1) > 1 else words + 1  # then a word gives one pair at most
        if (found := search(depth, 2**62, most)).shape[1] < most:
            return found
        per_word //= 16


def _group_phrases(
    found: np.ndarray, actions: Actions, window: int
) -> tuple[np.ndarray, Audiences]:
    """Whether each pair's phrase is a template that many fill in, and the phrases' audiences."""
    both = np.tile(found[2], 2).astype(np.int64) << 32 | found[:2].ravel()
    distinct, place = np.unique(both, return_inverse=True)
    phrase = (np.diff(distinct >> 32, prepend=-1) != 0).cumsum(dtype=np.int32) - 1
    action = distinct.astype(np.int32)
    sharers = count_sharers(phrase, actions.user[action])
    shares = Shares("similar", action, phrase, np.zeros(len(action), bool), sharers)
    others = count_near(phrase, actions.time[action], window)[1]
    stock = find_stock(shares, others)
    return stock[place].reshape(2, -1).any(axis=0), find_audiences(shares, others, stock)


def _search(
    tokens: Tokens,
    rank: np.ndarray,
    post: np.ndarray,
    time: np.ndarray,
    text: np.ndarray,
    params: CoordinationParams,
    depth: np.ndarray,
    steps: int,
    most: int,
) -> np.ndarray:
    """Three rows: pairs of actions, and their phrase, a hash of the two rarest words in both.

    It gives up with `most` pairs, or after `steps`.
    Actions are taken in blocks, each after the earlier ones that lie within its first's window.
    """
    found, count, done = np.empty((3, most), np.int32), 0, 0
    rules = len(rank), params.microseconds, params.similarity, depth
    while done < len(time) and count < most:
        start = int(np.searchsorted(time, time[done] - params.microseconds))
        rows, before = slice(start, done + max(_BLOCK, len(rank), 4 * (done - start))), count
        words = _sort_words(rank, tokens.ids, tokens.offsets, post[rows])
        block = *words, time[rows], text[rows], done - start
        count, steps = _find_similar(*block, *rules, steps, found, count)
        found[:2, before:count] += start
        done = rows.stop
    return found[:, :count]


@kernel()
def _sort_words(
    rank: np.ndarray, ids: np.ndarray, offsets: np.ndarray, post: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each action's distinct words by `rank`, or none if they are too few."""
    spans, length = np.zeros((len(post) + AHEAD, 2), np.int64), 0
    for action, row in enumerate(post):
        if row >= 0:
            spans[action, 0], spans[action, 1] = offsets[row], offsets[row + 1]
            length += offsets[row + 1] - offsets[row]
    words, bounds = np.empty(length, np.int32), np.zeros(len(post) + 1, np.int64)
    last = np.full(len(rank), -1)
    for action in range(len(post)):
        prefetch(ids, spans[action + AHEAD, 0])
        prefetch(ids, spans[action + AHEAD, 1])
        start = end = bounds[action]
        for at in range(spans[action, 0], spans[action, 1]):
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
    time: np.ndarray,
    text: np.ndarray,
    first: int,
    vocabulary: int,
    window: int,
    least: float,
    depth: np.ndarray,
    steps: int,
    found: np.ndarray,
    count: int,
) -> tuple[int, int]:
    """Add to the `count` pairs `found` those that end from `first` on. Gives count and steps left.

    For each of its first words, an action looks at the last `depth[word]` others with it.
    """
    newest, older = np.full(vocabulary, -1), np.empty(bounds[-1], np.int64)
    owner, compared = np.empty(bounds[-1], np.int32), np.full(len(time), -1)
    held, entries = np.full(vocabulary, -1), 0
    for action in range(len(time)):
        start, size = bounds[action], bounds[action + 1] - bounds[action]
        for at in range(start, start + size):
            held[words[at]] = action
        for at in range(start, start + min(size - int(np.ceil(least * size - 1e-9)) + 1, size)):
            entry = newest[words[at]]
            for _ in range(depth[words[at]] if action >= first else 0):
                if entry < 0 or time[action] - time[owner[entry]] > window:
                    break
                other, entry, steps = owner[entry], older[entry], steps - 1
                if compared[other] != action and text[other] != text[action]:
                    compared[other], shared = action, 0
                    for place in range(bounds[other], bounds[other + 1]):
                        shared += held[words[place]] == action
                    if shared >= least * (size + bounds[other + 1] - bounds[other] - shared) - 1e-9:
                        found[0, count], found[1, count] = other, action
                        theirs = words[bounds[other] : bounds[other + 1]]
                        found[2, count], count = _hash_phrase(theirs, held, action), count + 1
                if count == found.shape[1] or steps < 0:
                    return found.shape[1], steps
            older[entries], owner[entries] = newest[words[at]], action
            newest[words[at]], entries = entries, entries + 1
    return count, steps


@kernel()
def _hash_phrase(words: np.ndarray, held: np.ndarray, action: int) -> int:
    """A hash of the first two `words` that `action` holds too."""
    code, taken = 0, 0
    for word in words:
        if taken < 2 and held[word] == action:
            code, taken = (code * 1_000_003 + word) % (2**31 - 1), taken + 1
    return code
