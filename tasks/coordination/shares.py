"""Who shared what, and when. An action is a post or an interaction that has a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ...artifacts.outcomes import Skip
from ..ingest.links import find_links
from ..ingest.lookup import find_users
from ..ingest.privacy import REPOST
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
        if not len(rows):
            return np.empty(0, np.int32)
        own = self.post if table == "posts" else self.interaction
        action = np.full(max(own.max(), rows.max()) + 2, -1, np.int32)
        action[own] = np.arange(len(own), dtype=np.int32)
        return action[rows]


@dataclass(frozen=True)
class Shares:
    """Sorted by thing, then by time. A `trivial` thing is very short, or quoted."""

    kind: str
    action: np.ndarray
    thing: np.ndarray
    trivial: np.ndarray
    sharers: np.ndarray
    """For each thing, the number of accounts that ever share it."""


@dataclass(frozen=True)
class Borrowed:
    """For each post, whether it is a repost, and whether it names someone else as its author."""

    repost: np.ndarray
    quotation: np.ndarray


def list_actions(
    posts: pl.LazyFrame | None, interactions: pl.LazyFrame | None, users: pl.Series
) -> Actions:
    """A row with coordinates counts as a location only, so that no pair says who was where."""
    time, tables, times = pl.col("created_at").dt.epoch("us"), [], []
    for table, kept in ((posts, pl.lit(True)), (interactions, pl.col("lat").is_null())):
        if table is not None:
            tables.append(table)
            times.append(table.select(time=pl.when(kept).then(time)).collect().to_series())
    if not (count := sum(column.count() for column in times)):
        raise Skip(NO_TIMES)
    both, first_interaction = pl.concat(times, rechunk=True), len(times[0]) * (posts is not None)
    order = both.to_frame().select(pl.arg_sort_by("time", nulls_last=True, maintain_order=True))
    row = order.to_series().head(count).cast(pl.Int32).to_numpy()
    return Actions(
        np.concatenate([find_users(table, "user_id", users) for table in tables])[row],
        both.gather(row).to_numpy(writable=True),
        np.where(row < first_interaction, row, -1),
        np.maximum(row - first_interaction, -1),
    )


def find_borrowed(posts: pl.LazyFrame) -> Borrowed:
    named = [pl.col("repost_of").is_not_null()] * ("repost_of" in posts.collect_schema())
    marks = posts.select(
        repost=pl.any_horizontal(pl.col("text").str.contains(REPOST), *named),
        quotation=pl.col("text").str.contains(_QUOTATION),
    )
    return Borrowed(*(column.to_numpy() for column in marks.collect()))


def share_objects(actions: Actions, interactions: pl.LazyFrame) -> Shares:
    things = _read_things(interactions, pl.col("object_id"))
    return _group_shares("object", things, actions, "interactions")


def share_references(actions: Actions, posts: pl.LazyFrame, borrowed: Borrowed) -> Iterator[Shares]:
    """Yield the reposts, replies and links. A repost's own links are someone else's."""
    schema, text = posts.collect_schema(), pl.col("text")
    named = pl.col("repost_of") if "repost_of" in schema else pl.lit(None)
    links = ["links"] * ("links" in schema)  # pseudonymised text has lost its own
    quoted = pl.when(text.str.contains(REPOST + r"\S+\s+\S")).then(
        pl.concat_str(text.str.strip_chars(), *links, ignore_nulls=True)
    )
    reposts = posts if borrowed.repost.any() else posts.head(0)
    yield _group_shares("repost", _read_things(reposts, pl.coalesce(named, quoted)), actions)
    own = pl.lit(pl.Series(~borrowed.repost)).gather("row")
    yield _group_shares("reply", _read_things(posts, pl.col("reply_to")).filter(own), actions)
    linked = find_links(posts).select("row", thing=pl.col("link").hash())
    yield _group_shares("link", linked.filter(own), actions)


def share_words(actions: Actions, tokens: Tokens, borrowed: Borrowed) -> list[Shares]:
    """List the texts and the sets of hashtags. A repost's are someone else's."""
    is_tag = tokens.words.str.starts_with("#").to_numpy()
    texts, tags = _hash_posts(hash_names(tokens.words), is_tag, tokens.ids, tokens.offsets)
    length = np.diff(tokens.offsets).astype(np.int32)

    def things(codes: np.ndarray, kept: np.ndarray, **more: np.ndarray) -> pl.DataFrame:
        table = pl.DataFrame({"thing": codes, **more}).with_row_index("row")
        return table.filter(kept & ~borrowed.repost).with_columns(pl.col("thing").hash())

    tagged = things(tags, tags != 0)
    worded = things(texts, length > 0, trivial=(length < _FEWEST_WORDS) | borrowed.quotation)
    del texts, tags, length
    return [_group_shares("text", worded, actions), _group_shares("hashtags", tagged, actions)]


def _read_things(table: pl.LazyFrame, thing: pl.Expr) -> pl.DataFrame:
    rows = table.select(thing=thing).with_row_index("row").drop_nulls()
    return rows.with_columns(pl.col("thing").hash()).collect()


def _group_shares(
    kind: str, things: pl.DataFrame, actions: Actions, table: str = "posts"
) -> Shares:
    """Keep the things that several actions share. `things` has a `row` and a hash, `thing`."""
    action = actions.of_rows(things["row"].to_numpy(), table)
    # An action and its mark fit into 32 bits, and so are sorted as one number.
    marked = action.astype(np.uint32) << 1
    if "trivial" in things.columns:
        marked |= things["trivial"].to_numpy()
    timed = action >= 0
    rows, number = _number_repeats(things["thing"].filter(timed).to_numpy())
    marked = _sort_within(number, marked[timed][rows])
    action = (marked >> 1).view(np.int32)
    sharers = count_sharers(number, actions.user[action])
    return Shares(kind, action, number, (marked & 1).astype(bool), sharers)


def count_sharers(thing: np.ndarray, user: np.ndarray) -> np.ndarray:
    """The number of distinct users of each thing. `thing` is sorted."""
    user, new = _sort_within(thing, user), np.ones(len(thing), bool)
    new[1:] = (thing[1:] != thing[:-1]) | (user[1:] != user[:-1])
    return np.bincount(thing[new]).astype(np.int32)


def _number_repeats(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the hashes that occur more than once, by hash, and their ranks from 0."""
    order = np.argsort(hashes).astype(np.int32)
    ordered, new = hashes[order], np.ones(len(order) + 1, bool)
    new[1:-1] = ordered[1:] != ordered[:-1]
    del ordered
    repeated = ~(new[:-1] & new[1:])
    return order[repeated], new[:-1][repeated].cumsum(dtype=np.int32) - 1


def _sort_within(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sort 32-bit `values` within each run of the rising `group`."""
    packed = group.astype(np.int64)
    packed <<= 32
    packed |= values
    packed.sort()
    return packed.astype(values.dtype)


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
