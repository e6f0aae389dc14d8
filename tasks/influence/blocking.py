"""The accounts whose review would cut the risky accounts' spread most.

A sample is one user in one random cascade. An account cuts the sample if every live path from a
risky source to that user runs through it. Accounts are chosen greedily by the samples they cut.
Each user's live edges come from a stream of their own, so a sample is redrawn, not stored.
"""

import numpy as np

from ...artifacts.data import Cascades
from ..numerics.kernels import kernel
from ..numerics.prefetching import prefetch
from ..numerics.threads import map_threads
from .chance import draw, stream
from .reverse import Inward, next_live, prefetch_sources, prefetch_user, turn_inward

_SAMPLES_PER_USER, _MOST_SAMPLES, _FIRST_SAMPLES, _WORK, _PIECES = (
    400,
    2_000_000,
    2000,
    8_000_000,
    2,
)
_MARK_WORDS, _MOST_WORDS_PER_SAMPLE = 8_000_000, 256


def choose_reviews(cascades: Cascades, starting: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Choose the accounts whose removal cuts the risky spread most.

    Up to `k` users, best first. User u starts a cascade with probability `starting[u]`.
    """
    graph, users = turn_inward(cascades), cascades.users
    blocked, cuts = np.zeros(users, np.bool_), np.zeros((_PIECES, users), np.int64)
    shuffled = np.random.default_rng(seed).permutation(users)
    roots = np.resize(shuffled, _MOST_SAMPLES)
    marks = np.zeros((_FIRST_SAMPLES, 1), np.uint64)

    def tally(samples: np.ndarray, sign: int) -> int:
        pieces = np.array_split(samples, _PIECES)
        given = graph, starting, blocked, roots, marks, seed, sign
        return sum(map_threads(lambda at: _tally(*given, pieces[at], cuts[at]), range(_PIECES)))

    work = tally(np.arange(_FIRST_SAMPLES), 0)
    count = min(_MOST_SAMPLES, _SAMPLES_PER_USER * users, _WORK * _FIRST_SAMPLES // work)
    count = max(count, _FIRST_SAMPLES)
    # Few samples are large ones. With more bits each, fewer are drawn again in vain.
    words = 1 << (min(_MARK_WORDS // count, _MOST_WORDS_PER_SAMPLE).bit_length() - 1)
    marks = np.zeros((count, words), np.uint64)
    tally(np.arange(count), 1)
    reached = np.flatnonzero(marks.any(axis=1))
    chosen: list[int] = []
    lot = np.empty_like(shuffled)
    lot[shuffled] = np.arange(users)
    # Where no single account cuts anything, as in a dense crowd of sources, take the surest source.
    surety = starting / 2
    while len(chosen) < k and (most := (worth := cuts.sum(axis=0) + surety).max()) > 0:
        chosen.append(best := int(shuffled[lot[worth == most].min()]))
        surety[best] = -np.inf
        word, bit = _place(best, words)
        touched = reached[marks[:, word][reached] & np.uint64(bit) > 0]
        tally(touched, -1)
        blocked[best] = True
        tally(touched, 1)
    return np.array(chosen, np.int32)


@kernel()
def _place(user: int, words: int) -> tuple[int, np.uint64]:
    """A user's bit among those that mark whom a sample has met. `words` is a power of two."""
    return (user >> 6) & (words - 1), np.uint64(1) << np.uint64(user & 63)


@kernel()
def _tally(
    graph: Inward,
    starting: np.ndarray,
    blocked: np.ndarray,
    roots: np.ndarray,
    marks: np.ndarray,
    seed: int,
    sign: int,
    samples: np.ndarray,
    cuts: np.ndarray,
) -> int:
    """Add `sign` to `cuts` for each account that cuts each sample. Gives the work done."""
    queue, before = np.empty(len(blocked), np.int32), np.empty(len(blocked), np.int32)
    closed, path, work = blocked.copy(), np.empty(len(blocked), np.int32), 0
    for sample in samples:
        key, root, met = stream(seed, sample), roots[sample], marks[sample]
        at, visited = _find_source(graph, starting, closed, key, root, queue, before)
        work, length = work + visited + 1, 0
        if at < 0:  # blocking more cannot bring it back
            met[:] = 0
            continue
        while at >= 0:
            path[length], at = queue[at], before[at]
            length += 1
        for step in range(-1, length):
            if step >= 0:
                closed[path[step]] = True
                at, visited = _find_source(graph, starting, closed, key, root, queue, before)
                closed[path[step]] = False
                cuts[path[step]] += sign * (at < 0)
                work += visited
            for user in queue[:visited]:
                word, bit = _place(user, len(met))
                met[word] |= bit
    return work


@kernel(inline="always")
def _find_source(
    graph: Inward,
    starting: np.ndarray,
    closed: np.ndarray,
    key: np.uint64,
    root: int,
    queue: np.ndarray,
    before: np.ndarray,
) -> tuple[int, int]:
    """Search backwards along live edges for the source of a cascade.

    Breadth first against live edges: the source's place in `queue` or -1, and users met.
    """
    if closed[root]:
        return -1, 0
    queue[0], before[0], closed[root] = root, -1, True
    head, tail, found = 0, 1, -1
    while head < tail:
        user = queue[head]
        prefetch_sources(graph, user)
        prefetch_sources(graph, queue[min(head + 1, tail - 1)])
        state, roll = draw(stream(key, user))
        if roll < starting[user]:
            found = head
            break
        at = int(graph.rows[user, 0])
        while at < graph.rows[user, 1]:
            source, at, state = next_live(graph, user, at, state)
            if source >= 0 and not closed[source]:
                queue[tail], before[tail], closed[source] = source, head, True
                prefetch_user(graph, source)
                prefetch(starting, source)
                tail += 1
        head += 1
    for met in range(tail):
        closed[queue[met]] = False
    return found, tail
