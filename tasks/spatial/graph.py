"""IMMENSE's spatial graph (section 2.3).

With z the z-score of the distance d over all pairs of located users, a pair's weight is
z / min z where z < 0. The deviation cancels, which leaves (mean - d) / (mean - min d).
"""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from ...artifacts.data import Graph
from ...artifacts.outcomes import Skip
from ...artifacts.params import Params
from ..caching import cached_task
from ..numerics.matrices import either_way, from_rows
from ..numerics.threads import map_threads
from .places import to_kilometres, to_sphere

_BLOCK, _QUERIES = 256, 16_384
_SAMPLED_PAIRS = 2_000_000


class SpatialParams(Params):
    exact_places: PositiveInt = 6000
    """Past this many distinct places, the mean is sampled and a place joins only its nearest."""
    nearest: PositiveInt = 32
    """The nearest places that are joined then, and that the view `location` reads."""


@cached_task
def build_spatial_graph(places: np.ndarray, params: SpatialParams, seed: int) -> Graph:
    """Join the users who are close to each other.

    Weights are kept between distinct places, never between users.
    """
    located = ~np.isnan(places[:, 0])
    distinct, place, crowd = np.unique(
        places[located], axis=0, return_inverse=True, return_counts=True
    )
    points, users = to_sphere(distinct), len(place)
    if len(points) == 1:
        raise Skip("every located user is at the same place")
    exact = len(points) <= params.exact_places
    count = min(2 if exact else params.nearest + 1, len(points))
    kilometres, near = _find_nearest(points, count)
    least = 0.0 if crowd.max() > 1 else float(kilometres[:, 1].min())
    if exact:
        total = sum(crowd[rows] @ block @ crowd for rows, block in _distances(points))
        mean = total / (users * (users - 1.0))
    else:
        mean = _sample_mean_distance(points[place], np.random.default_rng(seed))
    if mean - least < 1e-6:
        raise Skip("no two located users are closer than the average")

    def weigh(kilometres: np.ndarray) -> np.ndarray:
        return np.clip((mean - kilometres) / (mean - least), 0, 1).astype(np.float32)

    if exact:
        weights = sparse.vstack([sparse.csr_array(weigh(block)) for _, block in _distances(points)])
    else:
        values = np.concatenate(list(map(weigh, np.array_split(kilometres, 16))))
        del kilometres
        starts = np.arange(len(points) + 1) * count
        weights = from_rows(values.ravel(), near.ravel(), starts, (len(points), len(points)))
        weights.sort_indices()
        weights = either_way(weights)
    group = np.full(len(places), -1, np.int32)
    group[located] = place
    return Graph(group, sparse.csr_array(weights))


def _find_nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's `count` nearest, itself included: their distances, and their indices."""
    from scipy.spatial import KDTree

    tree, shape = KDTree(points), (len(points), count)
    kilometres, near = np.empty(shape), np.empty(shape, np.int32)

    def query(at: int) -> None:
        rows = tree.indices[at : at + _QUERIES]  # in the tree's order, neighbours follow each other
        chords, near[rows] = tree.query(points[rows], count)
        kilometres[rows] = to_kilometres(chords)

    map_threads(query, range(0, len(points), _QUERIES))
    return kilometres, near


def _distances(points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    from scipy.spatial.distance import cdist

    for at in range(0, len(points), _BLOCK):
        rows = slice(at, at + _BLOCK)
        yield rows, to_kilometres(cdist(points[rows], points))


def _sample_mean_distance(points: np.ndarray, rng: np.random.Generator) -> float:
    first = rng.integers(len(points), size=_SAMPLED_PAIRS)
    second = (first + rng.integers(1, len(points), size=_SAMPLED_PAIRS)) % len(points)
    return float(to_kilometres(np.linalg.norm(points[first] - points[second], axis=1)).mean())
