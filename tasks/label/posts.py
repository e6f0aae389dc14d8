"""Labels on posts, and the labels of their authors that follow from them."""

import hashlib
from itertools import starmap

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, PostLabels, Scan
from ...artifacts.outcomes import InputError, Noted, Skip
from ..caching import cached_task


def name_by_text(user: str, text: str) -> str:
    """The id of a post that has none. It has the form of a pseudonym, and so is never replaced."""
    return "p_" + hashlib.blake2b(f"{user}\n{text}".encode(), digest_size=10).hexdigest()


def name_posts(posts: Scan, authors: pl.Series) -> pl.LazyFrame:
    """Give ids to those posts of `authors` that have none."""
    unnamed = pl.col("post_id").is_null() & pl.col("user_id").is_in(authors.implode())
    texts = posts.lazy().filter(unnamed).select("user_id", "text").unique().collect()
    if texts.is_empty():
        return posts.lazy()
    names = texts.with_columns(name=pl.Series(list(starmap(name_by_text, texts.iter_rows()))))
    joined = posts.lazy().join(names.lazy(), ["user_id", "text"], "left", maintain_order="left")
    return joined.with_columns(pl.coalesce("post_id", "name")).drop("name")


def check_post_labels(given: pl.DataFrame) -> pl.DataFrame:
    """Refuse contradictions, and add the column `author` if no verdict has brought it."""
    if "author" not in given.columns:
        given = given.with_columns(author=pl.lit(None, pl.String))
    if len(torn := given.filter(pl.col("label").n_unique().over("post_id", "author") > 1)):
        raise InputError(f"post {torn['post_id'][0]!r} is labelled both risky and safe: keep one")
    return given


@cached_task
def find_labelled_posts(
    given: pl.DataFrame, posts: Scan, labels: pl.DataFrame | None
) -> Noted[pl.DataFrame]:
    """Add each post's author, and the label that the author's posts imply.

    `implied` is risky if one post is, and safe if all their posts are labelled safe. A post is
    `alone` if its author has no label either way.
    """
    given = check_post_labels(given)
    count = pl.col("post_id").drop_nulls().n_unique() + pl.col("post_id").null_count()
    written = name_posts(posts, given["author"]).select(
        "post_id", "user_id", posts=count.over("user_id")
    )
    names = pl.col("category").str.replace_all(r"\s*[;|]\s*", ";").str.replace_all(r"[\s_-]+", "_")
    given = given.with_columns(names.str.split(";")).explode("category").fill_null("").unique()
    found = given.join(written.unique().collect(), "post_id").sort(pl.all())
    # Ids may repeat between authors, and a verdict from the review app knows whose post it means.
    found = found.filter((pl.col("author") == "") | (pl.col("author") == pl.col("user_id")))
    found = found.drop("author")
    lost = given["post_id"].n_unique() - found["post_id"].n_unique()
    notes = [f"{lost:,} post label(s) set aside: no post has their post_id"] * bool(lost)
    if found.is_empty():
        raise Skip(notes[0], *notes)
    risky = pl.col("label").any().over("user_id")
    complete = pl.col("post_id").n_unique().over("user_id") == pl.col("posts")
    found = found.with_columns(implied=pl.when(risky | complete).then(risky)).drop("posts")
    named = pl.Series(dtype=pl.String) if labels is None else labels["user_id"]
    alone = pl.col("implied").is_null() & ~pl.col("user_id").is_in(named.implode())
    return Noted(found.with_columns(alone=alone), notes)


@cached_task
def add_implied_labels(labels: pl.DataFrame | None, labelled_posts: pl.DataFrame) -> pl.DataFrame:
    """Label the authors of labelled posts. An account's own label or verdict comes first."""
    implied = labelled_posts.drop_nulls("implied").select(
        "user_id",
        label="implied",
        borderline=False,
        rule=pl.lit(""),
        reviewed_at=pl.lit(None, pl.Datetime("us", "UTC")),
    )
    both = implied if labels is None else pl.concat([labels, implied], how="diagonal")
    if both.is_empty():
        raise Skip("no author has all their posts labelled, and no post is labelled risky")
    return both.unique("user_id", keep="first").sort("user_id")


@cached_task
def align_post_labels(posts: Scan, labelled_posts: pl.DataFrame) -> PostLabels:
    keys = ["post_id", "user_id"]
    rows = name_posts(posts, labelled_posts["user_id"]).select(keys).collect()
    rows = rows.join(labelled_posts.unique(keys), keys, "left", maintain_order="left")
    label = rows["label"].cast(pl.Int8).fill_null(UNKNOWN).to_numpy().astype(np.int8)
    return PostLabels(label, rows["alone"].fill_null(False).to_numpy())
