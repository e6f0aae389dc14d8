"""The neighbours who speak for each user's score."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import UNKNOWN, Folds, FusedScores, ViewScores
from ..caching import cached_task
from ..numerics.matrices import entry_rows, split_rows, with_values
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from .decision import name_labels
from .evidence import collect_by_row

_NEIGHBOURS = 3


@cached_task
def explain_neighbours(
    users: pl.Series,
    social: sparse.csr_array,
    own: dict[str, ViewScores],
    fused: FusedScores,
    folds: Folds | None,
    seed: int,
) -> pl.DataFrame:
    """The neighbours who most support each user's risk, be it above or below the average.

    A neighbour speaks by their label if the model could see it, or else by the first of the
    views in `own` that covers them.
    """
    unknown = np.full(len(users), UNKNOWN, np.int8)
    label, fold = (folds.label, folds.fold) if folds else (unknown, unknown)
    score = np.full(len(users), np.nan, np.float32)
    for view in own.values():
        score = np.where(np.isnan(score), view.outputs[:, 0], score)
    typical = fused.risk.mean()
    # What each says when their label is seen, and when it is hidden.
    says = np.column_stack([np.where(label == UNKNOWN, score, label), score])
    says = np.nan_to_num(says - np.float32(typical))
    # Of two who say the same, the one with fewer ties says more.
    says *= 1 + 0.01 / np.diff(social.indptr).clip(1)[:, None]
    side, rng, found = np.sign(fused.risk - typical), np.random.default_rng(seed), []
    for rows, graph in split_rows(social):
        row = entry_rows(graph)
        hidden = fold[rows].take(row) == fold.take(graph.indices)
        support = says.take(2 * graph.indices.astype(np.intp) + hidden) * side[rows].take(row)
        user, other, _ = top_entries(shuffle_rows(with_values(graph, support), rng), _NEIGHBOURS)
        user += rows.start
        seen = name_labels(np.where(fold[user] == fold[other], UNKNOWN, label[other]))
        entries = {"user_id": users.gather(other), "known_label": seen, "score": score[other]}
        named = pl.DataFrame(entries, nan_to_null=True).to_struct("neighbours")
        found.append(collect_by_row(user, named))
    table = pl.concat(found)
    return table.select("neighbours", user_id=users.gather(table["row"]))
