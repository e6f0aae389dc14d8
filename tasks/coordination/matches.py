"""Pairs of actions that share one thing within the window."""

from dataclasses import dataclass

import numpy as np

from ...artifacts.outcomes import InputError
from ..numerics.kernels import kernel
from .audiences import Audiences, find_audiences
from .shares import Actions, Shares

MOST_EXACT_MATCHES = 20_000_000
_BUDGET, _FEWEST_PARTNERS = 3_000_000, 2
_HAVE_STOCK, _STOCK_RATIO = ("text", "similar", "hashtags"), 10


@dataclass(frozen=True)
class Matches:
    """A row for each pair of actions, the earlier one `first`."""

    kind: str
    first: np.ndarray
    second: np.ndarray
    things: tuple[np.ndarray, np.ndarray]
    """What each of the two shared. They differ only for similar texts."""
    occasion: np.ndarray
    """Numbers the bursts: the shares of one thing that no gap longer than the window parts."""
    others: np.ndarray
    """How many other actions share the thing within the window."""
    sharers: np.ndarray
    """How many accounts share the thing at any time."""
    stock: np.ndarray
    """Whether it is an everyday phrase or hashtag, or a quotation."""
    audiences: Audiences | None
    """None if all pairs are listed, since nothing is shuffled then."""


def match_shares(shares: Shares, actions: Actions, window: int, exact: bool) -> Matches:
    """Unless `exact`, a share in a large crowd is paired only with those nearest in time."""
    later, others, occasion = count_near(shares.thing, actions.time[shares.action], window)
    if exact:
        refuse_too_many(int(later.sum()), shares.kind)
    else:
        later = np.minimum(later, _most_partners(later))
    first, second = _list_partners(later)
    thing, stock = shares.thing[first], find_stock(shares, others)
    return Matches(
        shares.kind,
        shares.action[first],
        shares.action[second],
        (thing, thing),
        occasion[first],
        np.maximum(others[first], others[second]),
        shares.sharers[thing],
        stock[first] | stock[second],
        None if exact else find_audiences(shares, others, stock),
    )


def find_stock(shares: Shares, others: np.ndarray | int) -> np.ndarray:
    """A text or hashtag is everyday if those who use it now are few among all who ever do."""
    if shares.kind not in _HAVE_STOCK:
        return shares.trivial
    return shares.trivial | ((shares.sharers // _STOCK_RATIO)[shares.thing] > others)


def refuse_too_many(matches: int, kind: str) -> None:
    if matches > MOST_EXACT_MATCHES:
        raise InputError(
            f"--all-pairs would compare over {MOST_EXACT_MATCHES:,} pairs of the kind {kind}: "
            "shorten --window, or leave --all-pairs out"
        )


def _most_partners(later: np.ndarray) -> int:
    """The highest limit per share that keeps the pairs within the budget."""
    beyond = len(later) - np.bincount(later).cumsum()
    return max(int(np.searchsorted(beyond.cumsum(), _BUDGET, "right")), _FEWEST_PARTNERS)


@kernel()
def count_near(thing: np.ndarray, time: np.ndarray, window: int) -> np.ndarray:
    """Three rows: each share's later ones within the window, all its others there, its burst."""
    counts, start, end, burst = np.empty((3, len(thing)), np.int32), 0, 0, 0
    for at in range(len(thing)):
        while thing[start] != thing[at] or time[at] - time[start] > window:
            start += 1
        while end < len(thing) and thing[end] == thing[at] and time[end] - time[at] <= window:
            end += 1
        burst += start == at
        counts[0, at], counts[1, at], counts[2, at] = end - at - 1, end - start - 1, burst
    return counts


@kernel()
def _list_partners(later: np.ndarray) -> np.ndarray:
    """Two rows, which pair each share with that many after it."""
    pairs, count = np.empty((2, later.sum()), np.int32), 0
    for at in range(len(later)):
        for other in range(at + 1, at + 1 + later[at]):
            pairs[0, count], pairs[1, count], count = at, other, count + 1
    return pairs
