"""Rings: the groups among the pairs that chance does not explain, each with its evidence."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Scan, Vectors
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from ..communities.louvain import modularity_communities
from ..ingest.links import find_links
from ..ingest.lookup import positions
from ..numerics.matrices import count_pairs, either_way, label_components

_LARGEST_UNSPLIT = 50
NO_RINGS = "no accounts act together more than chance explains"


@cached_task
def find_rings(strengths: pl.DataFrame, users: pl.Series, seed: int) -> Noted[pl.DataFrame]:
    """A ring is a connected group. Louvain splits a large one, as busy accounts may join several.

    Rings are numbered from 1, by the sum of their pairs' strengths. `once` marks an account that
    posted the ring's text only once.
    """
    members, ends = np.unique(strengths.select("source", "target").to_numpy(), return_inverse=True)
    weight = np.log(strengths["strength"].to_numpy() + 2)
    graph = either_way(count_pairs(ends[:, 0], ends[:, 1], (len(members), len(members)), weight))
    group = label_components(ends[:, 0], ends[:, 1], len(members)).astype(np.int64)
    for large in np.flatnonzero(np.bincount(group) > _LARGEST_UNSPLIT):
        inside = np.flatnonzero(group == large)
        group[inside] = (
            group.max() + 1 + modularity_communities(graph[inside][:, inside], seed, 0.5)
        )
    source, target = group[ends.T]
    total = np.bincount(
        source, strengths["strength"].to_numpy() * (source == target), group.max(initial=0) + 1
    )
    table = pl.DataFrame({"user_id": users.gather(members), "total": -total[group], "group": group})
    tested = np.isin(np.arange(len(members)), ends[strengths["strength"].to_numpy() > 0])
    rings = table.select(
        "user_id", ring=pl.struct("total", "group").rank("dense").cast(pl.Int64), once=~tested
    ).sort("ring", "user_id")
    note = f"{len(rings):,} accounts act together, in {rings['ring'].n_unique():,} ring(s)"
    return Noted(rings, [note if len(rings) else NO_RINGS])


@cached_task
def list_ring_posts(
    rings: pl.DataFrame,
    actions: pl.DataFrame,
    posts: Scan | None,
    interactions: Scan | None,
    users: pl.Series,
) -> pl.DataFrame:
    """What each ring's members shared, by `occasion`. Those with the most members come first."""
    rows = actions.with_columns(user_id=users.gather(actions["user"])).join(
        rings, "user_id", maintain_order="left"
    )
    for table, row, columns in (
        (posts, "post", ["post_id", "text"]),
        (interactions, "interaction", ["object_id"]),
    ):
        if table is None:
            rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in columns)
        else:
            numbered = table.lazy().select(
                pl.int_range(pl.len(), dtype=pl.Int32).alias(row), *columns
            )
            wanted = numbered.filter(pl.col(row).is_in(rows[row].implode())).collect()
            rows = rows.join(wanted, row, "left", maintain_order="left")
    links = pl.DataFrame(schema={"row": pl.UInt32, "link": pl.String})
    if posts is not None and len(linking := rows.filter(kind="link")["post"].unique().sort()):
        linked = posts.lazy().filter(pl.int_range(pl.len()).is_in(linking.cast(pl.Int64).implode()))
        links = find_links(linked)
        links = links.with_columns(row=linking.gather(links["row"]))
    links = links.group_by(post=pl.col("row").cast(pl.Int32)).agg(
        links=pl.col("link").str.join(" ")
    )
    rows = rows.join(links, "post", "left", maintain_order="left")
    burst = "ring", "family", "occasion"
    rows = rows.with_columns(
        members=pl.col("user").n_unique().over(burst), start=pl.col("time").min().over(burst)
    )
    # One post may match by its text, its link and its hashtags. Such occasions are shown once.
    rows = rows.filter(pl.col("members") > 1).with_columns(
        same=pl.struct("post", "interaction").hash().sum().over(burst)
    )
    order = pl.struct(-pl.col("members").cast(pl.Int64), "start", "same").rank("dense").over("ring")
    return (
        rows.with_columns(occasion=order.cast(pl.Int64))
        .group_by("ring", "occasion", "post", "interaction", maintain_order=True)
        .agg(
            pl.col("user_id", "time", "post_id", "text", "links", "object_id").first(),
            kinds=pl.col("kind").unique().sort(),
        )
        .sort("ring", "occasion", "time", "user_id", maintain_order=True)
        .select(
            "ring",
            "occasion",
            "kinds",
            "user_id",
            pl.from_epoch("time", "us").dt.replace_time_zone("UTC").alias("created_at"),
            "post_id",
            "text",
            "links",
            "object_id",
        )
    )


@cached_task
def describe_rings(
    rings: pl.DataFrame, strengths: pl.DataFrame, shared: pl.DataFrame, users: pl.Series
) -> pl.DataFrame:
    """A ring's `strength` is the median of its pairs'."""
    ring = np.zeros(len(users), np.int64)
    ring[positions(rings["user_id"], users)] = rings["ring"].to_numpy()
    source, target = (ring[strengths[end].to_numpy()] for end in ("source", "target"))
    inside = strengths.with_columns(ring=source).filter(source == target, pl.col("strength") > 0)
    time = pl.col("created_at")
    parts = (
        inside.group_by("ring").agg(pl.col("strength").median().round(1), pairs=pl.len()),
        shared.group_by("ring").agg(
            pl.col("kinds").explode().unique().sort(),
            occasions=pl.col("occasion").n_unique(),
            first=time.min(),
            last=time.max(),
        ),
    )
    summary = rings.group_by("ring").len("size").sort("ring")
    for part in parts:
        summary = summary.join(part, "ring", "left", maintain_order="left")
    return summary


@cached_task
def share_rings(rings: pl.DataFrame, users: pl.Series) -> sparse.csr_array:
    """Users x rings."""
    if rings.is_empty():
        raise Skip(NO_RINGS)
    ring = rings["ring"].to_numpy()
    return count_pairs(positions(rings["user_id"], users), ring - 1, (len(users), ring.max()))


@cached_task
def describe_members(members: sparse.csr_array, strengths: pl.DataFrame) -> Vectors:
    """For everyone: being in a ring, and the logs of its size, their pairs and their strength."""
    ends = np.concatenate([strengths[end].to_numpy() for end in ("source", "target")])
    strongest = np.zeros(count := members.shape[0])
    np.maximum.at(strongest, ends, np.tile(strengths["strength"].to_numpy(), 2))
    sizes = members @ members.sum(axis=0), np.bincount(ends, minlength=count), strongest
    values = np.column_stack([members.sum(axis=1), *map(np.log1p, sizes)]).astype(np.float32)
    return Vectors(values, np.ones(count, bool))
