"""A model for each of the categories that the user's post labels name."""

import numpy as np
import polars as pl
from scipy.special import expit

from ...artifacts.data import Grams, Scan
from ...artifacts.models import TermModel
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from ..label.posts import name_posts
from ..starter.posts import look_up_scores
from ..text.grams import hash_grams
from ..text.tokenise import tokenise_part
from .pooling import Bags
from .posts import PostClassifier
from .terms import PostScorer, TermParams

_FEWEST_POSTS, _MOST_CATEGORIES = 5, 20


@cached_task
def fit_categories(
    labelled: pl.DataFrame, posts: Scan, scores: pl.DataFrame | None, params: TermParams
) -> Noted[dict[str, TermModel]]:
    """Learn to tell each category's posts from the other labelled ones.

    A risky post without a category may belong to any, and is left out.
    """
    keys, category = ["post_id", "user_id"], pl.col("category")
    named = labelled.filter((category != "") | ~pl.col("label")).group_by(keys).agg(category)
    rows = (
        name_posts(posts, labelled["user_id"])
        .join(named.lazy(), keys, maintain_order="left")
        .collect()
    )
    counts = rows["category"].explode().value_counts().filter(category != "")
    if counts.is_empty():
        raise Skip("the post labels have no categories")
    enough = counts.filter(pl.col("count").is_between(_FEWEST_POSTS, len(rows) - _FEWEST_POSTS))
    names = enough.sort(-pl.col("count").cast(int), "category")["category"].head(_MOST_CATEGORIES)
    note = (
        f"{len(counts) - len(names):,} of your categories get no scores: each needs "
        f"{_FEWEST_POSTS} posts in it and outside it, and {_MOST_CATEGORIES} are the most"
    )
    if names.is_empty():
        raise Skip(note, note)
    grams = hash_grams(tokenise_part(rows), rows["user_id"].unique().sort())
    own = None if scores is None else look_up_scores(rows, posts, scores)
    classifier, ones = PostClassifier(grams, params, None, own, None), np.ones(len(rows), int)
    bags, members = Bags(np.arange(len(rows)), ones, ones), rows["category"].list
    models = {n: classifier.fit_bags(bags, members.contains(n).to_numpy() * 1) for n in names}
    return Noted(models, [note] if len(names) < len(counts) else [])


@cached_task
def apply_categories(
    models: dict[str, TermModel], grams: Grams, scores: pl.DataFrame | None
) -> pl.DataFrame:
    """Each post's probability of each category."""
    classifier = PostClassifier(grams, TermParams(), None, scores, None)
    posts = np.arange(len(grams.author))
    columns = {
        f"category_{n}": expit(PostScorer(classifier, model).log_odds(posts))
        for n, model in models.items()
    }
    return pl.DataFrame(columns).cast(pl.Float32)
