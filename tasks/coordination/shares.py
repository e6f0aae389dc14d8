"""Who shared what, and when. An action is a post or an interaction that has a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ...artifacts.outcomes import Skip
from ..ingest.links import find_links
from ..ingest.privacy import REPOST
from ..ingest.users import positions
from ..numerics.kernels import kernel
from ..text.grams import hash_names

NO_TIMES = "no post or interaction has a time"
_FEWEST_WORDS = 4
_QUOTATION = r"""(?i)\b[rm]t:? ?@\w|["“]@\w+:"""


@dataclass(frozen=True)
class Actions:
    """By time. Each has a row of the posts or of the interactions, and -1 for the other."""

    user: np.ndarray
    time: np.ndarray
    post: np.ndarray
    interaction: np.ndarray

    def of_rows(self, rows: np.ndarray, table: str) -> np.ndarray:
        """The action of each of a table's `rows`, or -1."""
        own = self.post if table == "posts" else self.interaction
        action = np.full(max(own.max(), rows.max(initial=0)) + 2, -1, np.int32)
        action[own] = np.arange(len(own))
        return action[rows]


@dataclass(frozen=True)
class Shares:
    """Sorted by thing, then by time. A `trivial` thing is very short, or quoted."""

    kind: str
    action: np.ndarray
    thing: np.ndarray
    trivial: np.ndarray


def list_actions(
    posts: pl.LazyFrame | None, interactions: pl.LazyFrame | None, users: pl.Series
) -> Actions:
    """A row with coordinates counts as a location only, so that no pair says who was where."""
    time, none = pl.col("created_at").dt.epoch("us"), pl.lit(-1, pl.Int32)
    row, tables = pl.int_range(pl.len(), dtype=pl.Int32), []
    if posts is not None:
        tables.append(posts.select("user_id", time, post=row, interaction=none))
    if interactions is not None:
        tables.append(
            interactions.select(
                "user_id", pl.when(pl.col("lat").is_null()).then(time), post=none, interaction=row
            )
        )
    if not tables or (rows := pl.concat(tables).drop_nulls().collect()).is_empty():
        raise Skip(NO_TIMES)
    order = rows.select(pl.arg_sort_by("created_at", maintain_order=True)).to_series().to_numpy()
    columns = (rows[name].to_numpy()[order] for name in ("created_at", "post", "interaction"))
    return Actions(positions(rows["user_id"], users)[order], *columns)


def list_shares(
    actions: Actions,
    posts: pl.LazyFrame | None,
    tokens: Tokens | None,
    interactions: pl.LazyFrame | None,
) -> Iterator[Shares]:
    """A repost counts only as that: its words and links are someone else's."""

    def shares(kind: str, things: pl.DataFrame, table: str = "posts") -> Shares:
        rows = things.select(
            action=actions.of_rows(things["row"].to_numpy(), table),
            thing=pl.col("thing").hash(),
            trivial=pl.col("trivial") if "trivial" in things.columns else False,
        )
        rows = (
            rows.filter(pl.col("action") >= 0)
            .filter(pl.col("thing").is_duplicated())
            .sort("thing", "action")
        )
        return Shares(kind, *(c.to_numpy() for c in rows.with_columns(pl.col("thing").rle_id())))

    def column(table: pl.LazyFrame, thing: pl.Expr) -> pl.DataFrame:
        return table.select(thing=thing).with_row_index("row").drop_nulls().collect()

    if interactions is not None:
        yield shares("object", column(interactions, pl.col("object_id")), "interactions")
    if posts is None:
        return
    named, text = (
        pl.col("repost_of") if "repost_of" in posts.collect_schema() else pl.lit(None),
        pl.col("text"),
    )
    links = ["links"] * ("links" in posts.collect_schema())  # pseudonymised text has lost its own
    quoted = pl.when(text.str.contains(REPOST + r"\S+\s+\S")).then(
        pl.concat_str(text.str.strip_chars(), *links, ignore_nulls=True)
    )
    own = pl.lit(pl.Series(~find_reposts(posts))).gather("row")
    yield shares("repost", column(posts, pl.coalesce(named, quoted)))
    yield shares("reply", column(posts, pl.col("reply_to")).filter(own))
    yield shares("link", find_links(posts).rename({"link": "thing"}).filter(own))
    if tokens is not None:
        is_tag = tokens.words.str.starts_with("#").to_numpy()
        texts, tags = _hash_posts(hash_names(tokens.words), is_tag, tokens.ids, tokens.offsets)
        length = np.diff(tokens.offsets)
        table = pl.DataFrame(
            {"thing": texts, "trivial": (length < _FEWEST_WORDS) | find_quotations(posts)}
        ).with_row_index("row")
        yield shares("text", table.filter(own, pl.Series(length > 0)))
        yield shares("hashtags", table.select("row", thing=tags).filter(own, pl.col("thing") != 0))


def find_reposts(posts: pl.LazyFrame) -> np.ndarray:
    named = [pl.col("repost_of").is_not_null()] * ("repost_of" in posts.collect_schema())
    return (
        posts.select(pl.any_horizontal(pl.col("text").str.contains(REPOST), *named))
        .collect()
        .to_series()
        .to_numpy()
    )


def find_quotations(posts: pl.LazyFrame) -> np.ndarray:
    """The posts that name someone else as the author of their words."""
    return posts.select(pl.col("text").str.contains(_QUOTATION)).collect().to_series().to_numpy()


@kernel()
def _hash_posts(
    codes: np.ndarray, is_tag: np.ndarray, ids: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each post's words in their order, and one of its set of hashtags."""
    texts, tags = np.zeros(len(offsets) - 1, np.uint64), np.zeros(len(offsets) - 1, np.uint64)
    last = np.full(len(codes), -1)
    for post in range(len(texts)):
        for word in ids[offsets[post] : offsets[post + 1]]:
            code = (codes[word] ^ (codes[word] >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
            texts[post] = (texts[post] ^ (texts[post] >> np.uint64(29))) * np.uint64(
                0x100000001B3
            ) + code
            if is_tag[word] and last[word] != post:
                tags[post] += code
            last[word] = post
    return texts, tags
