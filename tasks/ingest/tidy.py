"""Which rows of a table are kept, and in what order.

These functions take the columns out of the table that they are given, so that it is not held twice.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from ...artifacts.outcomes import InputError
from .exports.items import EDITED
from .lookup import Numbering
from .schema import COLUMNS, LABELLING_RULES

_TOTAL = r"(?i)(grand )?(totals?|sum):?"
_REPEATS, _ENDS = "repeats an earlier row", ("source", "target")
_NO_AUTHOR = ["[deleted]", "[removed]"]


def set_rows_aside(rows: pl.DataFrame, table: str, notes: list[str]) -> pl.DataFrame:
    """Remove the rows of one file that say nothing about any user."""

    def set_aside(unwanted: pl.Expr, why: str) -> None:
        nonlocal rows
        rows = _set_aside(rows, unwanted, why, notes)

    for name in (c.name for c in COLUMNS[table] if c.required and c.kind != "text"):
        # An empty label with a time of review withdraws a verdict.
        needed = pl.col("reviewed_at").is_null() if (table, name) == ("labels", "label") else True
        set_aside(pl.col(name).is_null() & needed, f"no {name}")
        if name in ("user_id", "source", "target"):
            set_aside(pl.col(name).is_in(_NO_AUTHOR), f"{name} is a deleted account")
    if table in ("features", "posts") and re.fullmatch(_TOTAL, "".join(rows["user_id"].tail(1))):
        last = pl.int_range(pl.len()) == pl.len() - 1
        set_aside(last & (pl.col("text") == "") if table == "posts" else last, "a closing total")
    if table != "features" and "weight" in rows.columns:
        set_aside(pl.col("weight") == 0, "weight 0")
        rows = rows.with_columns(pl.col("weight").fill_null(1.0))
    if table == "labels":  # a column of this name may as well hold the house rule broken
        rows = rows.with_columns(
            rule=pl.when(pl.col("rule").is_in(LABELLING_RULES)).then("rule").otherwise(pl.lit(""))
        )
    return rows


def drop_repeats(rows: pl.DataFrame, table: str, notes: list[str]) -> pl.DataFrame:
    """Remove exact repeats. Posts without an id, and interactions, may repeat."""
    repeated = ~pl.struct(pl.all()).is_first_distinct()
    if table == "interactions" or (table == "posts" and not _may_repeat(rows["post_id"])):
        return rows
    if table == "posts":
        repeated &= pl.col("post_id").is_not_null()
    return _set_aside(rows, repeated, _REPEATS, notes)


def settle_edges(edges: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Remove self-edges and exact repeats, and sort."""
    edges, users = _sort_edges(edges)
    edges = _drop_self_edges(edges, notes)
    repeated = pl.all_horizontal(pl.all().eq_missing(pl.all().shift()))
    return _name_ends(_set_aside(edges, repeated, _REPEATS, notes), users)


def merge_exported(rows: pl.DataFrame, table: str, notes: list[str]) -> pl.DataFrame:
    """Keep one row for what overlapping exports, or exports and tables, each hold."""
    if table == "labels":
        return newest_labels(rows.unique(), notes)
    if table == "post_labels" and "author" in rows.columns:  # a verdict replaces a post's labels
        judged = pl.col("author").is_not_null()
        return rows.filter(judged | ~judged.any().over("post_id"))
    if table == "users":  # each post repeats its author's profile: the last word counts
        return rows.group_by("user_id").agg(pl.all().drop_nulls().last())
    if table == "edges" and "post_id" in rows.columns:
        once = pl.col("post_id").is_null() | pl.struct(pl.all()).is_first_distinct()
        return _drop_self_edges(rows, notes).filter(once)
    if table == "posts":
        rows = _newest_posts(rows, notes) if _may_repeat(rows["post_id"]) else rows
        return rows.drop(EDITED, strict=False)
    return rows


def _newest_posts(posts: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Keep one copy of each post: the last edit that has a text, or else the longest text."""
    length, edited = pl.col("text").str.len_bytes(), [EDITED] * (EDITED in posts.columns)
    posts = posts.sort(length > 0, *edited, length, "text", descending=True, nulls_last=True)
    copy = pl.col("post_id").is_not_null() & ~pl.struct("user_id", "post_id").is_first_distinct()
    new_text = pl.struct("user_id", "post_id", "text").is_first_distinct()
    why = "an earlier edit, or a shorter copy, of a post that was exported again"
    for unwanted, reason in (copy & ~new_text, "exported more than once"), (copy, why):
        kept = posts.filter(~unwanted)
        if len(kept) < len(posts):
            notes.append(f"{len(posts) - len(kept):,} post(s) set aside: {reason}")
        posts = kept
    return posts


def newest_labels(labels: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A label with a time of review replaces older ones, and those without.

    An empty label withdraws the verdict that has the same user and time.
    """
    given = labels.drop_nulls("label")
    labels = given.join(
        labels.filter(pl.col("label").is_null()), ["user_id", "reviewed_at"], "anti"
    )
    if len(labels) < len(given):
        notes.append(f"{len(given) - len(labels):,} verdict(s) set aside: the reviewer undid them")
    time = pl.col("reviewed_at")
    newest = labels.filter(time.eq_missing(time.max().over("user_id")))
    newest = newest.sort(pl.all()).unique(["user_id", "label"], keep="last")
    if len(newest) < len(labels):
        notes.append(
            f"{len(labels) - len(newest):,} label(s) set aside: a newer "
            "verdict replaces or repeats them"
        )
    return newest


def order_rows(rows: pl.DataFrame, table: str) -> pl.DataFrame:
    if table == "posts":
        (author,), _ = _rank_users([rows["user_id"]])
        keys = pl.Series(author), "created_at", "post_id", "text"
        order = rows.select(pl.arg_sort_by(keys, maintain_order=True)).to_series()
        return _move(rows, lambda column: column.gather(order))
    if table == "edges":
        return _name_ends(*_sort_edges(rows))
    if table in ("labels", "features", "objects"):
        ids = rows.to_series()
        if (twice := ids.is_duplicated()).any():
            raise InputError(
                f"{ids.name[:-3]} {ids.filter(twice)[0]!r} has rows that disagree: keep one"
            )
        return rows.sort(ids.name)
    return rows.sort(pl.all())


def _set_aside(rows: pl.DataFrame, unwanted: pl.Expr, why: str, notes: list[str]) -> pl.DataFrame:
    if not (gone := rows.select(unwanted.fill_null(False)).to_series()).any():
        return rows
    notes.append(f"{gone.sum():,} row(s) set aside: {why}")
    return _move(rows, lambda column: column.filter(~gone))


def _move(rows: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([change(rows.drop_in_place(name)) for name in rows.columns])


def _rank_users(columns: Iterable[pl.Series]) -> tuple[list[np.ndarray], pl.Series]:
    """Each column as indices into the sorted ids, and those ids."""
    numbering = Numbering()
    numbers = list(map(numbering.add, columns))
    order = numbering.ids.arg_sort()
    rank = np.empty(len(order), np.uint32)
    rank[order.to_numpy()] = np.arange(len(order))
    return [rank[own] for own in numbers], numbering.ids.gather(order)


def _sort_edges(edges: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The edges sorted by every column, with their ends as indices into the ids also returned."""
    (source, target), users = _rank_users(map(edges.drop_in_place, _ENDS))
    pair = source.astype(np.uint64) << 32 | target
    varied = [name for name in edges.columns if _varies(edges, name)]
    if varied:
        edges = edges.with_columns(pair=pair).sort("pair", *varied)
        pair = edges.drop_in_place("pair").to_numpy()
    else:
        pair.sort()
    ends = {"source": (pair >> 32).astype(np.uint32), "target": pair.astype(np.uint32)}
    return pl.DataFrame(ends).hstack(edges), users


def _varies(rows: pl.DataFrame, name: str) -> bool:
    return rows.select(pl.col(name).ne_missing(pl.col(name).first()).any()).item()


def _name_ends(edges: pl.DataFrame, users: pl.Series) -> pl.DataFrame:
    return edges.with_columns(users.gather(edges[end]).alias(end) for end in _ENDS)


def _drop_self_edges(edges: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    same = pl.col("source") == pl.col("target")
    return _set_aside(edges, same, "joins a user to themselves", notes)


def _may_repeat(ids: pl.Series) -> bool:
    """Sorted hashes need a fraction of the memory of a hash table."""
    hashes = ids.drop_nulls().hash().sort()
    return bool((hashes == hashes.shift()).any())
