"""The accounts in the review queue, each with its evidence, within a fixed size."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ..caching import cached_task
from ..ingest.lookup import find_users, first_rows
from ..text.quoting import shorten
from .templates import to_json

MOST_ACCOUNTS, MOST_BYTES = 5000, 7_500_000
_POSTS, _EXCERPT, PERIODS = 3, 2000, 24

Tables = dict[str, pl.LazyFrame]


@cached_task
def list_accounts(
    users: pl.Series, given: dict[str, Scan], network: dict[str, Any] | None, seed: int
) -> dict[str, Any]:
    """Choose the accounts that the report lists. Returns their numbers, and them as JSON."""
    tables = {name: table.lazy() for name, table in given.items()}
    linked = list(network["nodes"]["user_id"]) if network else []
    if "community_summary" in tables:
        central = tables["community_summary"].head(100).select(pl.col("central").list.head(3))
        linked += central.explode("central").drop_nulls().collect().to_series().to_list()
    chosen = _choose(_describe(users, tables).sample(fraction=1, shuffle=True, seed=seed), linked)
    for rows in _evidence(chosen.select("user_id"), tables).values():
        chosen = chosen.join(rows, "user_id", "left", maintain_order="left")
    chosen = chosen.with_columns(
        pl.col(pl.Float32, pl.Float64).exclude("risk").cast(pl.Float64).round(4)
    )
    listed, size = [], 0
    for account in chosen.iter_rows(named=True):
        text = to_json(
            {
                key: value
                for key, value in account.items()
                if value is not None and value is not False
            }
        )
        if (size := size + len(text.encode())) > MOST_BYTES:
            break
        listed.append(text)
    flagged = chosen.head(len(listed))["label"].cast(pl.String).eq("risky").sum()
    return {"count": len(listed), "flagged": flagged, "json": f"[{','.join(listed)}]"}


def time_span(posts: Scan) -> tuple[Any, Any]:
    """The times of the first and the last post; None if no post has one."""
    time = pl.col("created_at")
    return posts.lazy().select(first=time.min(), last=time.max()).collect().row(0)


def _describe(users: pl.Series, t: Tables) -> pl.DataFrame:
    table = t["scores"].collect() if "scores" in t else users.to_frame()
    if "criteria" in t:
        matched = t["criteria"].filter(pl.col("hits") > 0, scope="user")
        hits = matched.group_by(user_id="id").agg(pl.col("hits").sum()).collect()
        t = t | {"criteria": hits.lazy()}
    wanted = {
        "communities": {"community": "community"},
        "reach": {"reach": "reach"},
        "influencers": {"influencer": "rank"},
        "reviews": {"review_rank": "rank"},
        "changes": {
            "newly_flagged": "newly_flagged",
            "cleared": "no_longer_flagged",
            "change": "change",
        },
        "users": {"name": "username"},
        "rings": {"ring": "ring"},
        "criteria": {"hits": "hits"},
    }
    for name in filter(t.__contains__, wanted):
        table = table.hstack(
            first_rows(t[name].select("user_id", **wanted[name]), table["user_id"])
        )
    if "posts" in t:
        author = find_users(t["posts"], "user_id", table["user_id"])
        counts = pl.Series(np.bincount(author + 1, minlength=len(table) + 1)[1:], dtype=pl.UInt32)
        table = table.with_columns(post_count=counts.replace(0, None))
    blank = [
        "risk",
        "label",
        "known_label",
        "views_disagree",
        *(c for columns in wanted.values() for c in columns),
        "post_count",
    ]
    return table.with_columns(
        pl.lit(None, pl.Float64).alias(name) for name in blank if name not in table.columns
    )


def _choose(table: pl.DataFrame, linked: list[str]) -> pl.DataFrame:
    """Choose the accounts that come early in any of the queue's orders, or that a view links to."""
    risk, number = pl.col("risk"), lambda name: pl.col(name).cast(pl.Float64).fill_null(0)
    # A label teaches most where the model is unsure, or without one where criteria match.
    doubt = (4 * risk * (1 - risk) + 0.25 * number("views_disagree")).fill_null(
        number("hits").log1p()
        + 0.2 * number("post_count").log1p()
        + number("influencer").sign()
        + 0.01
    )
    table = table.with_columns(useful=pl.when(pl.col("known_label").is_null()).then(doubt))
    # Each further one from a community teaches less.
    crowding = pl.col("useful").rank("ordinal", descending=True).over("community")
    table = table.with_columns(useful=pl.col("useful") * crowding.cast(pl.Float64) ** -0.15)
    orders = {
        1: risk,
        2: pl.when(number("newly_flagged") > 0).then(risk),
        2.5: pl.when(number("cleared") > 0).then(pl.col("change").abs()),
        3: risk * pl.col("reach"),
        4: pl.col("useful"),
        5: pl.col("hits"),
        20: pl.col("change").abs(),
    }
    places = [value.rank("ordinal", descending=True) * weight for weight, value in orders.items()]
    places.append(pl.when(pl.col("user_id").is_in(linked)).then(100))
    places.append(pl.when(pl.col("ring").is_not_null()).then(pl.col("ring").cast(pl.Float64) * 20))
    place = pl.min_horizontal(*places, "influencer", "review_rank")
    order = table.select(pl.arg_sort_by(place, nulls_last=True, maintain_order=True))
    return table[order.to_series().head(MOST_ACCOUNTS)]


def _evidence(chosen: pl.DataFrame, t: Tables) -> dict[str, pl.DataFrame]:
    listed = pl.col("user_id").is_in(chosen["user_id"].implode())

    def own(name: str) -> pl.DataFrame:
        return t[name].filter(listed).collect()

    found, evidence = {}, own("evidence") if "evidence" in t else chosen
    if "communities" in t:
        found["communities"] = own("communities").group_by("user_id").agg(communities="community")
    if "posts" in t:
        numbered = t["posts"].with_row_index("row")
        posts = numbered.filter(listed).select("user_id", "created_at", "row").collect()
        rows = posts.group_by("user_id").tail(_POSTS)["row"]
        latest = (
            numbered.filter(pl.col("row").is_in(rows.implode())).select("user_id", "text").collect()
        )
        found["latest"] = latest.group_by("user_id").agg(
            latest=pl.struct(shorten(_EXCERPT)).reverse()
        )
        if (span := time_span(t["posts"]))[0]:
            found["activity"] = count_activity(posts.lazy(), *span)
    if "posts" in evidence.columns:
        texts = pl.col("posts").list.eval(pl.struct(pl.element().struct.field("text")))
        evidence = evidence.with_columns(texts)
        found["latest"] = found["latest"].join(evidence.drop_nulls("posts"), "user_id", "anti")
    if "neighbours" in evidence.columns:
        rounded = pl.element().struct.with_fields(pl.field("score").cast(pl.Float64).round(2))
        evidence = evidence.with_columns(pl.col("neighbours").list.eval(rounded))
    if (criteria := match_criteria(chosen["user_id"], t)) is not None:
        found["criteria"] = criteria
    return found | {"evidence": evidence}


def count_activity(posts: pl.LazyFrame, start: datetime, end: datetime) -> pl.DataFrame:
    """Each user's number of posts in each of the periods between two times."""
    first, last = int(start.timestamp()), int(end.timestamp())
    period = (pl.col("created_at").dt.epoch("s") - first) * PERIODS // (last - first + 1)
    counts = posts.drop_nulls("created_at").group_by("user_id", period=period).len().collect()
    return (
        counts.sort("user_id", "period")
        .group_by("user_id")
        .agg(activity=pl.concat_list("period", "len"))
    )


def match_criteria(users: pl.Series, t: Tables) -> pl.DataFrame | None:
    """The criteria that each user's posts match, with an example of each."""
    if "criteria" not in t:
        return None
    listed = pl.col("user_id").is_in(users.implode())
    rates = t["criteria"].rename({"id": "user_id"}).filter(listed, pl.col("hits") > 0, scope="user")
    examples = (
        t["criteria_posts"].filter(listed).collect().unique(["user_id", "criterion"], keep="last")
    )
    found = rates.collect().join(
        examples.select("user_id", "criterion", shorten(_EXCERPT)),
        ["user_id", "criterion"],
        "left",
        maintain_order="left",
    )
    about = pl.struct("criterion", "hits", "text", pl.col("rate", "per_1000_words").round(3))
    return found.group_by("user_id").agg(criteria=about)
