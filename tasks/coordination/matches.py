"""Pairs of actions that share one thing within the window."""

from dataclasses import dataclass

import numpy as np

from ...artifacts.outcomes import InputError
from .shares import Actions, Shares

MOST_EXACT_MATCHES = 20_000_000
_BUDGET, _FEWEST_PARTNERS = 3_000_000, 2
_STOCK_RATIO = 10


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


def match_shares(shares: Shares, actions: Actions, window: int, exact: bool) -> Matches:
    """Unless `exact`, a share in a large crowd is paired only with those nearest in time."""
    gaps = np.diff(actions.time[shares.action], prepend=0)
    starts = (gaps > window) | (np.diff(shares.thing, prepend=-1) != 0)
    # With every longer gap shortened to just over the window, one search serves all things.
    clock, at = np.where(starts, window + 1, gaps).cumsum(), np.arange(len(gaps))
    end = np.searchsorted(clock, clock + window, "right")
    later, others = end - at - 1, end - np.searchsorted(clock, clock - window) - 1
    if exact:
        refuse_too_many(int(later.sum()), shares.kind)
    else:
        later = np.minimum(later, _most_partners(later))
    first = np.repeat(at.astype(np.int32), later)
    second = (first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)).astype(
        np.int32
    )
    thing, others = shares.thing[first], others.astype(np.int32)
    stock = find_stock(shares, actions, others)
    return Matches(
        shares.kind,
        shares.action[first],
        shares.action[second],
        (thing, thing),
        starts.cumsum(dtype=np.int32)[first],
        np.maximum(others[first], others[second]),
        count_sharers(shares, actions)[first],
        stock[first] | stock[second],
    )


def find_stock(shares: Shares, actions: Actions, others: np.ndarray | int) -> np.ndarray:
    """A text or hashtag is everyday if those who use it now are few among all who ever do."""
    if shares.kind not in ("text", "hashtags"):
        return shares.trivial
    return shares.trivial | (count_sharers(shares, actions) >= _STOCK_RATIO * (others + 1))


def count_sharers(shares: Shares, actions: Actions) -> np.ndarray:
    """For each share, the number of accounts that ever share its thing."""
    uses = np.sort(shares.thing.astype(np.int64) << 32 | actions.user[shares.action])
    return np.bincount(uses[np.diff(uses, prepend=-1) != 0] >> 32).astype(np.int32)[shares.thing]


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
