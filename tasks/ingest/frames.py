"""Tables and graphs in memory as a dataset, so that they are read by the same rules as files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from ...artifacts.home import temporary_folder
from ...artifacts.outcomes import InputError
from .networkx_graphs import find_graph, tabulate_graph
from .schema import TABLES


@contextmanager
def as_path(data: Any) -> Iterator[Any]:
    """`data` is a path, a NetworkX graph, a table of posts, or a mapping of names to tables.

    A table is pandas', Polars' or Arrow's. `edges` may be a graph, whose nodes' attributes then
    make the tables that are not given.
    """
    if isinstance(data, str | os.PathLike):
        yield data
        return
    graph = find_graph(data)
    tables = {} if data is graph else dict(data) if isinstance(data, Mapping) else {"posts": data}
    if graph is not None:
        tables.pop("edges", None)
        tables |= tabulate_graph(graph, without=tables.keys())
    with temporary_folder() as folder:
        for name, frame in tables.items():
            if name not in TABLES:
                raise InputError(f"there is no table {name!r}: choose from {', '.join(TABLES)}")
            if frame is not None:
                _to_polars(frame, name).write_parquet(Path(folder, f"{name}.parquet"))
        yield folder


def _to_polars(frame: Any, name: str) -> pl.DataFrame:
    try:
        return pl.DataFrame(_prepare_pandas(frame) if hasattr(frame, "reset_index") else frame)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{name} is not a table: {error}") from error


def _prepare_pandas(frame: Any) -> Any:
    """Make columns of a named index, and text of the object columns that do not hold lists."""
    import pandas as pd

    frame = pd.DataFrame(frame)
    named = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(named) if named else frame

    def holds_lists(column: Any) -> bool:
        values = column.dropna()
        return len(values) > 0 and all(
            pd.api.types.is_list_like(value) and not isinstance(value, Mapping) for value in values
        )

    # An object column may mix numbers and text, as ids often do.
    mixed = [c for c, values in frame.items() if values.dtype == object and not holds_lists(values)]
    return frame.astype(dict.fromkeys(mixed, "string"))
