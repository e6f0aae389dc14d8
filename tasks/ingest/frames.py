"""Tables in memory as a dataset, so that they are read by the same rules as files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from riskweave.artifacts.home import temporary_folder
from riskweave.artifacts.outcomes import InputError
from riskweave.tasks.ingest.schema import TABLES


@contextmanager
def as_path(data: Any) -> Iterator[Any]:
    """`data` is a path, or maps table names to pandas, Polars or Arrow tables, or is the posts."""
    if isinstance(data, str | os.PathLike):
        yield data
        return
    with temporary_folder() as folder:
        for name, frame in (data if isinstance(data, Mapping) else {"posts": data}).items():
            if name not in TABLES:
                raise InputError(f"there is no table {name!r}: choose from {', '.join(TABLES)}")
            if frame is not None:
                _to_polars(frame, name).write_parquet(Path(folder, f"{name}.parquet"))
        yield folder


def _to_polars(frame: Any, name: str) -> pl.DataFrame:
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        named = [level for level in frame.index.names if level and level not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        # An object column may mix numbers and text, as ids often do.
        frame = frame.astype({c: "string" for c, kind in frame.dtypes.items() if kind == "object"})
    try:
        return pl.DataFrame(frame)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{name} is not a table: {error}") from error
