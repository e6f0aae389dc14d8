"""Why each user has their score. A labelled user's evidence is from the model that scored them."""

import numpy as np
import polars as pl

from ...artifacts.data import FusedScores, Scan
from ..caching import cached_task
from ..ingest.lookup import positions


@cached_task
def tabulate_evidence(
    users: pl.Series, fused: FusedScores, text: Scan | None, neighbours: Scan | None
) -> pl.DataFrame:
    pushes = {f"contribution_{name}": values for name, values in fused.contributions.items()}
    evidence = pl.DataFrame({"user_id": users, **pushes}, nan_to_null=True)
    for part in (table.lazy() for table in (text, neighbours) if table is not None):
        columns = (
            part.select(name).collect().to_series()
            for name in part.drop("user_id").collect_schema()
        )
        at = pl.Series(positions(users, part.select("user_id").collect().to_series())).replace(
            -1, None
        )
        evidence = evidence.hstack([column.rechunk().gather(at) for column in columns])
    return evidence


def collect_by_row(rows: np.ndarray, values: pl.Series) -> pl.DataFrame:
    table = pl.DataFrame([pl.Series("row", rows, pl.UInt32), values])
    return table.group_by("row", maintain_order=True).agg(values.name)
