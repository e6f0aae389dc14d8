"""The features table as one row of numbers per user."""

import numpy as np
import polars as pl

from ...artifacts.data import Vectors
from ...artifacts.outcomes import InputError, Skip
from ..caching import cached_task
from ..numerics.matrices import signed_log
from .lookup import positions


@cached_task
def name_features(features: pl.DataFrame, label_copies: list[str]) -> list[str]:
    """The columns that the views may read."""
    if features.width == 1:
        raise Skip("the features table has no numeric column")
    if not (names := features.drop(label_copies).columns[1:]):
        raise Skip("every column of the features table copies the label")
    return names


@cached_task
def align_features(features: pl.DataFrame | None, names: list[str], users: pl.Series) -> Vectors:
    """NaN marks a missing value. `names` may come from a model of another dataset."""
    missing = [name for name in names if features is None or name not in features.columns]
    if features is None or missing:
        raise InputError(
            f"the model needs a features table with the column(s) {', '.join(map(repr, missing))}"
        )
    values = np.full((len(users), len(names)), np.nan, np.float32)
    values[positions(features["user_id"], users)] = signed_log(features.select(names).to_numpy())
    return Vectors.with_gaps(values)
