"""Why each user has their score. A labelled user's evidence is from the model that scored them."""

import numpy as np
import polars as pl

from ...artifacts.data import FusedScores
from ..caching import cached_task
from ..ingest.users import positions


@cached_task
def tabulate_evidence(
    users: pl.Series, fused: FusedScores, text: pl.DataFrame | None, neighbours: pl.DataFrame | None
) -> pl.DataFrame:
    pushes = {f"contribution_{name}": values for name, values in fused.contributions.items()}
    evidence = pl.DataFrame({"user_id": users, **pushes}, nan_to_null=True)
    for part in (text, neighbours):
        if part is not None:
            at = pl.Series(positions(users, part["user_id"])).replace(-1, None)
            evidence = evidence.hstack(
                [column.rechunk().gather(at) for column in part.drop("user_id")]
            )
    return evidence


def collect_by_row(rows: np.ndarray, values: pl.Series) -> pl.DataFrame:
    table = pl.DataFrame([pl.Series("row", rows, pl.UInt32), values])
    return table.group_by("row", maintain_order=True).agg(values.name)
