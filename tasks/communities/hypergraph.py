"""The multimedia social network and its relevant paths (Ferraro et al., 2021, section 3)."""

import re

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from ...artifacts.data import Hypergraph
from ...artifacts.outcomes import InputError, Skip
from ...artifacts.params import Params
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.matrices import (
    binary,
    count_pairs,
    either_way,
    entry_rows,
    keep_rows,
    reciprocal,
    with_values,
)
from ..numerics.products import strongest_products


class PathParams(Params):
    condition: str = "type <> 'similarity' or weight >= 0.5"
    """An SQL condition on type, kind, weight and tag that every hyperarc of a path must meet."""
    length: int = Field(2, ge=1, le=4)
    """The longest path: the paper's s0."""
    attenuation: PositiveFloat = Field(1.0, le=10)
    """The paper's sigma."""
    nearest: PositiveInt = Field(50, le=2000)
    """How many users each one keeps at each length beyond 1."""
    image_encoder: str | None = None
    """A Hugging Face name or a folder. Images are encoded on this machine."""


@cached_task
def build_hypergraph(
    users: pl.Series,
    edges: pl.DataFrame | None,
    interactions: pl.DataFrame | None,
    similar: pl.DataFrame | None,
) -> Hypergraph:
    """Join users and objects by their edges, interactions and similarities.

    Interactions that differ only in `target` are one hyperarc, to the object and all targets.
    """
    if edges is None and interactions is None:
        raise Skip("the dataset has no edges or interactions table")
    objects = pl.Series("object_id", [], pl.String)
    parts: list[pl.DataFrame] = []

    def add(kind: str, rows: pl.DataFrame, tail: np.ndarray, head: np.ndarray) -> None:
        tag = pl.col("tag") if "tag" in rows.columns else pl.lit("")
        about = rows.select("kind", pl.col("weight").cast(pl.Float64), type=pl.lit(kind), tag=tag)
        parts.append(about.with_columns(tail=tail, head=head))

    def vertex(ids: pl.Series) -> np.ndarray:
        return positions(ids, objects) + len(users)

    arc, targets = np.empty(0, np.int32), np.empty(0, np.int32)
    if interactions is not None:
        named = [] if similar is None else [similar["source"], similar["target"]]
        objects = pl.concat([interactions["object_id"], *named]).unique().sort()
        same = interactions.select("user_id", "object_id", "kind", "weight", "tag")
        first = same.to_struct().is_first_distinct()  # the table is sorted by these columns
        arc, targets = first.cum_sum().to_numpy() - 1, positions(interactions["target"], users)
        same = same.filter(first)
        add("object", same, positions(same["user_id"], users), vertex(same["object_id"]))
        if similar is not None:
            add("similarity", similar, vertex(similar["source"]), vertex(similar["target"]))
    if edges is not None:
        add("user", edges, positions(edges["source"], users), positions(edges["target"], users))
    arcs = pl.concat(parts)
    each, shape = np.arange(len(arcs)), (len(arcs), len(users) + len(objects))
    tails, heads = (count_pairs(each, arcs[end].to_numpy(), shape) for end in ("tail", "head"))
    return Hypergraph(
        objects, arcs.drop("tail", "head"), tails, binary(heads + count_pairs(arc, targets, shape))
    )


@cached_task
def find_relevant_paths(
    network: Hypergraph, params: PathParams, seed: int, only: np.ndarray | None = None
) -> sparse.csr_array:
    """Weigh each pair of users by the shortest relevant path between them.

    Users x users: exp(sigma (1 - s w)), for the shortest relevant path's length s and weight w.

    A path weighs as its weakest hyperarc: a similarity its cosine, any other 1. A step from an
    object to a similar one adds no length, or the default length of 2 could never use it.
    With `only`, paths start just from the users that it marks.
    """
    vertices = network.tails.shape[1]
    users, relevant = vertices - len(network.objects), _meets(network.arcs, params.condition)
    alike = (network.arcs["type"] == "similarity").to_numpy()
    members = (network.tails + network.heads)[np.flatnonzero(relevant & ~alike)]
    joined = binary((members.T @ members).tocsr())
    joined = joined - sparse.diags_array(joined.diagonal(), dtype=np.float32)
    reach = joined[:users] if only is None else keep_rows(joined[:users], only)
    if (relevant & alike).any():
        cosines = sparse.csr_array((vertices, vertices), dtype=np.float32)
        for kind in network.arcs["kind"].filter(alike).unique():
            rows = np.flatnonzero(relevant & alike & (network.arcs["kind"] == kind).to_numpy())
            ends = network.tails[rows].indices, network.heads[rows].indices
            weights = network.arcs["weight"].to_numpy()[rows]
            cosines = cosines.maximum(count_pairs(*ends, cosines.shape, weights))
        reach = reach.maximum(
            strongest_products(reach, either_way(cosines), 4 * params.nearest, seed)
        )

    # A shared vertex that few have says more, when it comes to choosing which pairs to keep.
    damping, to_users = reciprocal(np.diff(joined.indptr)), joined[:, :users]
    widths = reach[:, :users]
    entries = binary(widths)
    for length in range(2, params.length + 1):
        widths = strongest_products(reach, to_users, params.nearest, seed, damping)
        longer = with_values(widths, np.exp(params.attenuation * (1 - length * widths.data)))
        entries = entries + (longer - longer.multiply(binary(entries)))
        if length < params.length:
            onward = strongest_products(reach, joined[:, users:], 4 * params.nearest, seed, damping)
            reach = sparse.hstack([widths, onward], format="csr")
    if not entries.nnz:
        raise Skip("no relevant path joins two users")
    return count_pairs(entry_rows(entries), entries.indices, (users, users), entries.data)


def _meets(arcs: pl.DataFrame, condition: str) -> np.ndarray:
    try:
        if re.search(
            r"(?i)\b(select|from|table)\b", re.sub(r"'[^']*'|(\"[^\"]*\")", "", condition)
        ):
            raise pl.exceptions.SQLSyntaxError("it may not hold a query")
        met = arcs.with_columns(met=pl.sql_expr(condition))["met"]
        if met.dtype != pl.Boolean:
            raise pl.exceptions.SQLSyntaxError("it is not true or false")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"setting paths.condition: {str(error).splitlines()[0]}; "
            "write it as in \"kind = 'listen' and weight >= 10\", with type, kind, weight and tag"
        ) from error
    return met.fill_null(False).to_numpy()
