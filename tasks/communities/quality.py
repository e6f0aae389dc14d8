"""How well groups are inferred: the CNN paper's Micro- and Macro-F1 (equations 4 to 7)."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Communities
from ...artifacts.outcomes import InputError
from ..caching import cached_task
from ..numerics.matrices import binary, count_pairs, keep_rows
from ..numerics.ranking import top_entries
from .groups import CANDIDATES, as_communities
from .summary import memberships

GROUP_KEYS = ["method", "labelled_share", "edges_removed"]


@cached_task
def hide_groups(given: Communities, share: float, seed: int) -> Communities:
    """Hide the groups of all but a random `share` of the known users."""
    known = np.random.default_rng(seed).permutation(np.flatnonzero(given.known))
    if len(known) < 4:
        raise InputError("evaluating communities needs at least 4 users in the groups table")
    kept = np.zeros(len(given.known), bool)
    kept[known[: np.clip(round(share * len(known)), 2, len(known) - 1)]] = True
    return as_communities(given.names, keep_rows(given.shares, kept), kept)


@cached_task
def remove_edges(edges: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Remove a random share of the ties. A pair of users loses all its edges or none."""
    ends = "source", "target"
    pair = edges.select(
        pl.struct(a=pl.min_horizontal(ends), b=pl.max_horizontal(ends)).rank("dense")
    )
    return edges.filter(
        np.random.default_rng(seed).random(len(edges) + 1)[pair.to_series()] >= share
    )


@cached_task
def measure_groups(found: Communities, truth: Communities) -> dict[str, float]:
    """Micro- and macro-F1 on the hidden users, with and without their number of groups given."""
    hidden = np.flatnonzero(truth.known & ~found.known)
    true = truth.shares[hidden]
    user, group, _ = top_entries(found.shares[hidden], CANDIDATES)
    told = np.arange(len(user)) - np.searchsorted(user, user) < np.diff(true.indptr)[user]
    said = count_pairs(user[told], group[told], true.shape)
    return f1_scores(true, said) | {
        f"{name}_untold": value
        for name, value in f1_scores(true, binary(memberships(found)[hidden])).items()
    }


def f1_scores(true: sparse.csr_array, said: sparse.csr_array) -> dict[str, float]:
    hits, both = true.multiply(said).sum(axis=0), true.sum(axis=0) + said.sum(axis=0)
    return {
        "micro_f1": float(2 * hits.sum() / both.sum()),
        "macro_f1": float(np.mean(2 * hits[both > 0] / both[both > 0])),
    }


@cached_task
def gather_measures(keys: list[dict[str, Any]], measures: list[dict[str, float]]) -> pl.DataFrame:
    return pl.DataFrame([key | figures for key, figures in zip(keys, measures, strict=True)])
