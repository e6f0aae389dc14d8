"""The network picture and the map."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Scan
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.gazetteer import list_cities
from ..ingest.lookup import find_users, first_rows

_NODES, _EDGES, _COMMUNITIES, _STEPS = 600, 3000, 12, 120
FEWEST_IN_A_CELL, _CELL_SIZES = 10, (1, 2, 5, 10)


@cached_task
def draw_network(
    users: pl.Series, social: sparse.csr_array, tables: dict[str, Scan], seed: int
) -> dict[str, Any]:
    """Choose and lay out the accounts in the picture of the network.

    Influencers, and the best connected and the riskiest members of the largest communities.
    """

    def read(name: str, column: str) -> pl.Series:
        return first_rows(tables[name].lazy().select("user_id", column), users).to_series()

    def first(name: str, column: str, count: int) -> pl.Series:
        return tables[name].lazy().select(column).head(count).collect().to_series().implode()

    table = users.to_frame().with_columns(
        degree=np.diff(social.indptr),
        risk=read("scores", "risk").cast(pl.Float64)
        if "scores" in tables
        else pl.lit(None, pl.Float64),
        community=read("communities", "community"),
    )
    table = table.sample(fraction=1, shuffle=True, seed=seed)  # or ties would go to low ids
    largest = first("community_summary", "community", _COMMUNITIES)
    ranks = [
        pl.col(name).rank("ordinal", descending=True).over("community") * w
        for name, w in (("degree", 1), ("risk", 4))
    ]
    place = pl.min_horizontal(ranks) / pl.len().over("community").sqrt() + 1e6 * ~pl.col(
        "community"
    ).is_in(largest)
    if "influencers" in tables:
        place = (
            pl.when(pl.col("user_id").is_in(first("influencers", "user_id", 50)))
            .then(0)
            .otherwise(place)
        )
    table = table.filter(pl.col("degree") > 0)
    order = table.select(pl.arg_sort_by(place, nulls_last=True, maintain_order=True))
    table = table[order.to_series().head(_NODES)]
    at = find_users(table, "user_id", users)
    ties, rng = social[at][:, at], np.random.default_rng(seed)
    points = _lay_out(ties, table["community"].rank("dense").fill_null(0).to_numpy(), rng)
    pairs = np.column_stack(sparse.triu(ties).nonzero())
    table = table.select(
        "user_id", "community", "degree", pl.col("risk").round(3), x=points[:, 0], y=points[:, 1]
    )
    return {
        "nodes": table.to_dict(as_series=False),
        "edges": rng.permutation(pairs)[:_EDGES].tolist(),
        "ties": len(pairs),
    }


@cached_task
def count_places(places: np.ndarray) -> dict[str, Any]:
    """Count the users in each cell of the map.

    Counts in cells of at least a degree. A cell with fewer than ten users is left out.
    """
    located = places[~np.isnan(places[:, 0])]
    span = np.ptp(np.quantile(located, [0.02, 0.98], axis=0), axis=0).max()
    size = next((size for size in _CELL_SIZES if span <= 40 * size), _CELL_SIZES[-1])
    cells, counts = np.unique(located // size, axis=0, return_counts=True)
    cells, counts = cells[counts >= FEWEST_IN_A_CELL], counts[counts >= FEWEST_IN_A_CELL]
    if not len(cells):
        raise Skip(f"no cell of the map holds {FEWEST_IN_A_CELL} users")
    names, land = _outline(size)
    return {
        "size": size,
        "centres": ((cells + 0.5) * size).tolist(),
        "counts": counts.tolist(),
        "names": [names.get(tuple(cell), "") for cell in cells],
        "hidden": int(len(located) - counts.sum()),
        "land": land,
    }


@cache
def _outline(size: int) -> tuple[dict[tuple[float, float], str], list[list[int]]]:
    """Each cell's largest town, and all towns to the degree."""
    cities = sorted(list_cities(), key=lambda city: city["population"])
    names = {(city["latitude"] // size, city["longitude"] // size): city["name"] for city in cities}
    # Towns outline the land, so that the page needs no map tiles.
    land = np.unique(
        np.array([(c["latitude"], c["longitude"]) for c in cities]).round().astype(int), axis=0
    )
    return names, land.T.tolist()


def _lay_out(ties: sparse.csr_array, community: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fruchterman and Reingold's forces, with a pull towards one's own community."""
    same = community[:, None] == community
    joined = ties.toarray() * np.where(same, 1, 0.15)
    damping = 1 / np.sqrt(joined.sum(axis=1) + 1)
    pull = (joined * damping * damping[:, None] + same / same.sum(axis=1)).astype(np.float32)
    points = rng.normal(size=(community.max() + 1, 2))[community] + rng.normal(
        0, 0.1, (len(same), 2)
    )
    points = points.astype(np.float32)
    for step in np.geomspace(0.3, 0.005, _STEPS, dtype=np.float32):
        lengths = (points**2).sum(axis=1)
        weight = (
            1 / (len(points) * (np.abs(lengths[:, None] + lengths - 2 * points @ points.T) + 1e-3))
            - pull
        )
        force = weight.sum(axis=1)[:, None] * points - weight @ points - 0.3 * points
        points += force * np.minimum(
            step / (np.linalg.norm(force, axis=1, keepdims=True) + 1e-9), 0.3
        )
    return points.astype(float).round(3)
