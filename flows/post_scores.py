"""Post scores:  posts ─ starter model ─ the user's own categories ─ post_scores.parquet."""

import polars as pl

from ..tasks.caching import Future
from ..tasks.starter.posts import tabulate_post_scores
from ..tasks.views.categories import apply_categories, fit_categories
from ..tasks.views.terms import TERMS
from .dataset import Dataset


def score_each_post(data: Dataset) -> Future[pl.DataFrame]:
    posts, scores = data.tables["posts"], data.post_scores()
    models = data.learn(
        "categories",
        lambda: fit_categories.submit(data.tables["post_labels"], posts, scores, TERMS.of(data)),
    )
    categories = data.by_user(
        lambda p: apply_categories.submit(models, p.post_grams(), p.post_scores())
    )
    return tabulate_post_scores.submit(posts, scores, categories)
