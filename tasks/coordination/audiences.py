"""The accounts that share a thing over a longer time, and so may meet on it by chance."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .shares import Shares

_WIDER_RATIO, _WIDER_MARGIN = 2, 10


@dataclass(frozen=True)
class Audiences:
    """All actions that share the widely shared things of one kind, each from its `bounds` on."""

    actions: np.ndarray
    bounds: np.ndarray
    matched: np.ndarray
    """The places of those whose authors a shuffle draws from their thing's own sharers."""

    def only(self, used: np.ndarray) -> Audiences:
        """Match only the actions that are marked as `used`."""
        return replace(self, matched=self.matched[used[self.actions[self.matched]]])


def is_widely_shared(sharers: Any, others: Any) -> Any:
    """Whether a thing has far more `sharers` in all than `others` within one window."""
    return sharers >= _WIDER_RATIO * others + _WIDER_MARGIN


def find_audiences(shares: Shares, others: np.ndarray, stock: np.ndarray) -> Audiences:
    """A story's first rush counts too, if the story is widely shared at its average moment."""
    sizes = np.bincount(shares.thing)
    usual = np.add.reduceat(others, sizes.cumsum() - sizes, dtype=np.int64) / sizes
    places = np.flatnonzero((others > 0) & ~stock)
    thing = shares.thing[places]
    wide = is_widely_shared(shares.sharers[thing], np.minimum(others[places], usual[thing]))
    kept, matched = np.zeros(len(sizes), bool), np.zeros(len(others), bool)
    kept[thing[wide]] = matched[places[wide]] = True
    rows = np.repeat(kept, sizes)
    bounds = np.append(0, sizes[kept].cumsum())
    return Audiences(shares.action[rows], bounds, np.flatnonzero(matched[rows]))
