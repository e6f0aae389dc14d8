"""The users of a dataset, whose order every per-user array follows."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import InputError
from ..caching import cached_task
from .lookup import distinct


@cached_task
def index_users(tables: dict[str, Scan]) -> pl.Series:
    """Everyone named outside the labels table, sorted. A label alone tells nothing to score."""
    if not any(map(id_columns, tables)):
        raise InputError("the dataset has no users: it needs rows of posts, edges or features")
    columns = chain.from_iterable(read_ids(rows, name) for name, rows in tables.items())
    return distinct(columns).sort().alias("user_id")


@cached_task
def list_ids(rows: Scan, table: str) -> pl.DataFrame:
    """The table's distinct users, in its first column of ids."""
    return distinct(read_ids(rows, table)).to_frame(id_columns(table)[0])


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


def read_ids(rows: Scan, table: str) -> Iterator[pl.Series]:
    """The table's columns that name users, one in memory at a time.

    `rows` may come from `list_ids`, which has only the first of those columns.
    """
    names = [name for name in id_columns(table) if name in rows.collect_schema()]
    return (rows.lazy().select(name).collect().to_series() for name in names)
