"""Reply, mention and repost edges that the posts imply."""

from typing import cast

import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from .forgotten import MENTION, PSEUDONYM
from .privacy import REPOST, as_mentions, mentioned
from .tidy import order_rows


@cached_task
def add_ties(
    edges: Scan | None, posts: Scan | None, accounts: pl.DataFrame | None
) -> Noted[pl.DataFrame]:
    """Only between users of the dataset, and only for pairs that no listed edge joins that way."""
    found = implied_edges(posts.lazy(), accounts) if posts is not None else pl.DataFrame()
    if edges is not None and len(found):
        ends = ["source", "target"]
        listed = edges.lazy().select(ends).join(found.lazy(), ends, "semi")
        found = found.join(listed.collect(), ends, "anti")
    if found.is_empty():
        if edges is None:
            raise Skip("the dataset has no edges table, and its posts imply no edges")
        return Noted(cast(pl.DataFrame, edges), [])  # stored already, and so never read
    every = order_rows(
        found.clone() if edges is None else pl.concat([edges.lazy().collect(), found]), "edges"
    )
    return Noted(every, [f"{len(found):,} edge(s) derived from replies, mentions and reposts"])


def implied_edges(posts: pl.LazyFrame, accounts: pl.DataFrame | None) -> pl.DataFrame:
    """The reply, mention and repost edges of `posts`, weighted by their number of posts."""
    posts = posts.with_row_index("row").with_columns(source="user_id")
    replies = posts.select("row", "source", "reply_to").drop_nulls().collect()
    authors = posts.select(reply_to="post_id", target="user_id")
    authors = authors.join(replies.lazy(), "reply_to", "semi") if len(replies) else authors.clear()
    replies = replies.join(authors.collect().unique().unique("reply_to", keep="none"), "reply_to")

    found = posts.filter(pl.col("text").str.contains_any(["@", "＠", "u/"])).select(
        "row",
        "source",
        name=pl.col("text").str.extract_all(MENTION),
        shared=pl.col("text").str.contains(REPOST),
    )
    # Whom a repost mentions beyond its author, the reposter did not address.
    found = found.with_columns(
        name=pl.when("shared").then(pl.col("name").list.head(1)).otherwise("name")
    )
    naming = found.explode("name").drop_nulls().collect()
    known = (
        [posts.select(name="user_id", target="user_id").unique().collect()] if len(naming) else []
    )
    if accounts is not None:
        accounts = accounts.with_columns(as_mentions(accounts["username"]))
        known += [accounts.select(name=name, target="user_id") for name in ("user_id", "username")]
    ties = [replies.select("row", "source", "target", kind=pl.lit("reply"))]
    if len(naming):
        names = pl.concat(known).drop_nulls()
        names = names.with_columns(mentioned(names["name"]).str.replace(PSEUDONYM, "${1}"))
        naming = naming.with_columns(mentioned(naming["name"])).join(
            names.unique().unique("name", keep="none"), "name"
        )
        kind = pl.when("shared").then(pl.lit("repost")).otherwise(pl.lit("mention"))
        ties.append(naming.select("row", "source", "target", kind=kind))
    once = (
        pl.concat(ties)
        .unique(["row", "target"], keep="first")
        .filter(pl.col("source") != pl.col("target"))
    )
    counted = once.group_by("source", "target", "kind").agg(weight=pl.len().cast(pl.Float64))
    return counted.select("source", "target", "weight", "kind")
