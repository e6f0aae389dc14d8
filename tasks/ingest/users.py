"""The users of a dataset, whose order every per-user array follows."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import InputError
from ..caching import cached_task


@cached_task
def index_users(tables: dict[str, Scan]) -> pl.Series:
    """Everyone named outside the labels table, sorted. A label alone tells nothing to score."""
    ids = [
        rows.lazy().select(user_id=column).drop_nulls().unique().collect().to_series()
        for name, rows in tables.items()
        for column in id_columns(name)
    ]
    if not ids:
        raise InputError("the dataset has no users: it needs rows of posts, edges or features")
    return pl.concat(ids).unique().sort()


def id_columns(table: str) -> list[str]:
    """The columns of `table` that name users."""
    others = {
        "edges": ["source", "target"],
        "interactions": ["user_id", "target"],
        "objects": [],
        "post_labels": [],
        "knowledge": [],
    }
    return others.get(table, ["user_id"])


def positions(ids: pl.Series, known: pl.Series) -> np.ndarray:
    """Each id's index in `known`, or -1."""
    index = known.to_frame("id").with_row_index("at")
    found = ids.to_frame("id").join(index, on="id", how="left", maintain_order="left")["at"]
    return found.cast(pl.Int32).fill_null(-1).to_numpy(writable=True)
