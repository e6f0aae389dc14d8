"""The neighbours who speak for each user's score."""

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, Folds, FusedScores, Graph, ViewScores
from ..caching import cached_task
from ..numerics.matrices import with_values
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from .decision import name_labels
from .evidence import collect_by_row

_NEIGHBOURS = 3


@cached_task
def explain_neighbours(
    users: pl.Series,
    social: Graph,
    own: dict[str, ViewScores],
    fused: FusedScores,
    folds: Folds | None,
    seed: int,
) -> pl.DataFrame:
    """The neighbours who most support each user's risk, be it above or below the average.

    A neighbour speaks by their label if the model could see it, or else by the first of the
    views in `own` that covers them.
    """
    graph, unknown = social.weights, np.full(len(users), UNKNOWN, np.int8)
    degree = np.diff(graph.indptr)
    label, fold = (folds.label, folds.fold) if folds else (unknown, unknown)
    score = np.full(len(users), np.nan, np.float32)
    for view in own.values():
        score = np.where(np.isnan(score), view.outputs[:, 0], score)
    visible = np.where(
        np.repeat(fold, degree) == fold[graph.indices], UNKNOWN, label[graph.indices]
    )
    signal = np.where(visible == UNKNOWN, score[graph.indices], visible)
    typical = fused.risk.mean()
    support = np.nan_to_num(signal - np.float32(typical)) * np.repeat(
        np.sign(fused.risk - typical), degree
    )
    # Of two who say the same, the one with fewer ties says more.
    user, other, _ = top_entries(
        shuffle_rows(with_values(graph, support * (1 + 0.01 / degree[graph.indices])), seed),
        _NEIGHBOURS,
    )
    seen = name_labels(np.where(fold[user] == fold[other], UNKNOWN, label[other]))
    entries = {"user_id": users.gather(other), "known_label": seen, "score": score[other]}
    found = collect_by_row(user, pl.DataFrame(entries, nan_to_null=True).to_struct("neighbours"))
    return found.select("neighbours", user_id=users.gather(found["row"]))
