"""Known groups, and what the methods that learn from them have in common."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Communities
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.matrices import count_pairs, scale_rows
from ..numerics.ranking import top_entries

CANDIDATES = 12
"""The groups per user that a method gives a probability for."""


@cached_task
def index_groups(groups: pl.DataFrame, users: pl.Series) -> Communities:
    names = groups["group"].unique().sort()
    at = positions(groups["user_id"], users), positions(groups["group"], names)
    given = count_pairs(*at, (len(users), len(names)))
    return as_communities(names, given, np.diff(given.indptr) > 0)


def complete_groups(
    given: Communities, candidates: np.ndarray, chances: np.ndarray, tied: np.ndarray
) -> Communities:
    """Add inferred groups for the unknown users who are `tied` to anyone."""
    rows = np.repeat(np.arange(len(tied)), candidates.shape[1])
    inferred = count_pairs(rows, candidates.ravel(), given.shares.shape, chances.ravel() + 1e-12)
    shares = given.shares + scale_rows(inferred, tied & ~given.known)
    return as_communities(given.names, shares, given.known)


def as_communities(names: pl.Series, shares: sparse.csr_array, known: np.ndarray) -> Communities:
    main = np.full(len(known), -1, np.int32)
    user, community, _ = top_entries(shares, 1)
    main[user] = community
    return Communities(names, shares, main, known)
