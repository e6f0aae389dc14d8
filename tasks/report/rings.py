"""The rings that the report and the review app show."""

from typing import Any

import polars as pl

from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..coordination.rings import NO_RINGS
from ..text.quoting import shorten

_RINGS, _MEMBERS, _OCCASIONS, _POSTS, _EXCERPT, _TICKS = 100, 60, 5, 8, 280, 100


@cached_task
def show_rings(tables: dict[str, pl.DataFrame]) -> dict[str, Any]:
    """The strongest rings, each with its largest occasions."""
    if (summary := tables.get("ring_summary")) is None or summary.is_empty():
        raise Skip(NO_RINGS)
    rings, posts = (
        tables[name].filter(pl.col("ring") <= _RINGS) for name in ("rings", "ring_posts")
    )
    names = (
        tables["users"].select("user_id", name="username").unique("user_id")
        if "users" in tables
        else None
    )
    if names is not None:
        rings, posts = (
            t.join(names, "user_id", "left", maintain_order="left") for t in (rings, posts)
        )
    person, time = ["user_id"] + ["name"] * (names is not None), pl.col("created_at").dt.epoch("ms")
    quoted = posts.with_columns(text=pl.coalesce("text", "object_id")).with_columns(
        shorten(_EXCERPT), time=time
    )
    occasions = quoted.group_by("ring", "occasion", maintain_order=True).agg(
        pl.col("kinds").explode().unique().sort(),
        start=time.min(),
        count=pl.len(),
        posts=pl.struct(*person, "time", "text", "links").head(_POSTS),
    )
    shown = summary.head(_RINGS).with_columns(pl.col("first", "last").dt.epoch("ms"))
    for part in (
        rings.group_by("ring").agg(
            pl.col("once").sum(), members=pl.struct(*person, "once").head(_MEMBERS)
        ),
        occasions.group_by("ring").agg(
            shared=pl.struct("kinds", "count", "posts").head(_OCCASIONS),
            ticks=pl.col("start").head(_TICKS),
        ),
    ):
        shown = shown.join(part, "ring", "left", maintain_order="left")
    return {"count": len(summary), "rows": shown.to_dicts()}
