"""Whether a dataset's times can show coordination."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from .shares import NO_TIMES

_UNITS, _FEWEST = {"days": 86400, "hours": 3600}, 200


@cached_task
def check_times(table: Scan) -> bool:
    if not table.lazy().select(pl.col("created_at").count()).collect().item():
        raise Skip(NO_TIMES)
    return True


@cached_task
def describe_times(tables: dict[str, Scan], window: float) -> Noted[bool]:
    """Say what keeps the times from showing all coordination."""
    columns = [
        t.lazy().select(pl.col("created_at").dt.epoch("us")).collect().to_series()
        for t in tables.values()
    ]
    if not (timed := [column for column in columns if column.count()]):
        raise Skip(NO_TIMES)
    times = pl.concat(timed)
    notes = [
        f"coordination leaves out {times.null_count():,} row(s) without a time"
    ] * times.has_nulls()
    if unit := find_coarse_unit(times.drop_nulls().to_numpy(), window):
        notes.append(
            f"all times are whole {unit}, so no ring is looked for: widen the window to match"
        )
    return Noted(True, notes)


def find_coarse_unit(microseconds: np.ndarray, window: float) -> str:
    """The unit that all times are rounded to, if it is longer than the window."""
    for name, seconds in _UNITS.items() if len(microseconds) >= _FEWEST else ():
        if window < seconds and not np.any((microseconds - microseconds[0]) % (seconds * 10**6)):
            return name
    return ""
