"""How well single posts are ranked, against the labels on posts."""

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, Folds, Grams, PostLabels, ViewScores
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..views.posts import PostClassifier
from ..views.terms import PostScorer, TermParams
from .metrics import ranking_metrics


@cached_task
def predict_labelled_posts(
    given: PostLabels, grams: Grams, scores: pl.DataFrame | None, fitted: ViewScores, folds: Folds
) -> pl.DataFrame:
    """Score each labelled post by the starter, and by the model that hid its author's fold."""
    view, fold = PostClassifier(grams, TermParams(), None, scores, None), folds.fold[grams.author]
    learned = np.full(len(fold), np.nan)
    for number, model in enumerate(fitted.fold_models or []):
        posts = np.flatnonzero((fold == number) & (given.label != UNKNOWN) & ~given.alone)
        if model is not None and len(posts):
            learned[posts] = PostScorer(view, model).log_odds(posts)
    table = pl.DataFrame({"label": given.label, "weave's view of posts": learned})
    table = table if scores is None else table.with_columns(starter=scores["risk"])
    return table.filter(~np.isnan(learned))


@cached_task
def measure_posts(predicted: pl.DataFrame) -> pl.DataFrame:
    if predicted["label"].n_unique() < 2:
        raise Skip("the labelled posts all have one label")
    y = predicted["label"].to_numpy()
    return pl.DataFrame(
        {"method": risk.name, "posts": len(y)} | ranking_metrics(y, risk.to_numpy())
        for risk in predicted.drop("label")
    )
