"""Where each user is, and how far apart two points are."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import find_users

EARTH_RADIUS_KM = 6371.0


@cached_task
def locate_users(
    posts: Scan | None,
    interactions: pl.DataFrame | None,
    accounts: pl.DataFrame | None,
    users: pl.Series,
) -> np.ndarray:
    """Find each user's place.

    Users x (lat, lon): each one's most frequent coordinates, or else their profile's, or NaN.

    (0, 0) is what many exports write for "unknown", and counts as that.
    """
    visits = [
        table.lazy().select("user_id", "lat", "lon", visits=weight)
        for table, weight in (
            (posts, pl.lit(1.0)),
            (interactions, pl.col("weight")),
            (accounts, pl.lit(0.0)),
        )
        if table is not None
    ]
    if not visits:
        raise Skip("the dataset has no posts or interactions to take coordinates from")
    homes = (
        pl.concat(visits)
        .drop_nulls()
        .filter((pl.col("lat") != 0) | (pl.col("lon") != 0))
        .group_by("user_id", "lat", "lon")
        .agg(pl.col("visits").sum().round(6))
        .collect()
        .sort("visits", "lat", "lon", descending=[True, False, False])
        .unique("user_id", keep="first")
    )
    if len(homes) < 2:
        raise Skip("fewer than two users have coordinates")
    places = np.full((len(users), 2), np.nan)
    places[find_users(homes, "user_id", users)] = homes.select("lat", "lon").to_numpy()
    return places


def to_sphere(degrees: np.ndarray) -> np.ndarray:
    """(lat, lon) as points on the unit sphere, where the nearest chord is the nearest arc."""
    lat, lon = np.radians(degrees).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def to_kilometres(chord: np.ndarray) -> np.ndarray:
    """The haversine distance: the formula's square root is half the chord."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1))
