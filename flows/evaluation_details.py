"""An evaluation's details:  predictions ─ intervals, errors by group; labels ─ curve, posts."""

from itertools import product

import polars as pl

from ..tasks.caching import Future, gather
from ..tasks.evaluate.details import compare_with_best, count_errors, describe_users
from ..tasks.evaluate.label_curve import draw_labels, join_points, measure_point
from ..tasks.evaluate.posts import measure_posts, predict_labelled_posts
from ..tasks.fusion.methods import BASELINES
from ..tasks.fusion.text_evidence import drop_outputs
from ..tasks.label.folds import FEWEST_FOLDS
from ..tasks.label.posts import align_post_labels
from ..tasks.views.posts import posts as posts_view
from .communities import find_communities
from .dataset import Dataset
from .jobs.results import Results
from .training import can_start, fit_views, label_folds, train, training_folds


def find_details(
    data: Dataset, predictions: Future[pl.DataFrame], metrics: Future[pl.DataFrame]
) -> Results:
    """`data` has weave's settings. The errors are those of the test users, under any protocol."""
    params = data.settings.evaluation
    # The starter is ours and a part of weave, so it is no rival.
    rivals = [name for name in BASELINES if name != "starter"]
    details = {"comparisons": compare_with_best.submit(predictions, metrics, rivals)}
    if params.protocol != "transfer":
        members = find_communities(data, None)["communities"]
        users = describe_users.submit(
            data.users(), data.tables["posts"], data.post_scores(), members
        )
        details["errors"] = count_errors.submit(predictions, users)
    if params.protocol == "kfold" and "weave" in (params.methods or ["weave"]):
        details |= {"label_curve": _draw_curve(data), "post_metrics": _measure_posts(data)}
    return details


def _draw_curve(data: Dataset) -> Future[pl.DataFrame]:
    """At least half of the labelled users are kept for testing."""
    s, folds, points = data.settings, label_folds(data), {}
    counts = [n for n in s.evaluation.label_counts if 2 * n <= sum(folds.result().sizes)]
    seeds = range(s.seed, s.seed + s.evaluation.draws)
    for count, seed in product(sorted({0, *counts}) if counts else [], seeds):
        drawn = draw_labels.submit(data.tables["labels"], data.users(), folds, count, seed)
        risky = drawn.result()["label"].sum()
        if can_start(data) or min(risky, count - risky) >= FEWEST_FOLDS:
            fused = train(Dataset(data.tables | {"labels": drawn}, s), nested=True).fused
            points[f"{count}/{seed}"] = measure_point.submit(fused, folds, count, max(counts), seed)
    return join_points.submit(gather(points))


def _measure_posts(data: Dataset) -> Future[pl.DataFrame]:
    if (given := data.tables["post_labels"]).skipped():
        return given
    folds = training_folds(data)[1]
    fitted = drop_outputs.submit(fit_views(data, [posts_view], folds, nested=True)["posts"])

    def predict(p: Dataset) -> Future[pl.DataFrame]:
        labels = align_post_labels.submit(p.tables["posts"], given)
        return predict_labelled_posts.submit(
            labels, p.post_grams(), p.post_scores(), fitted, p.own_rows(folds)
        )

    return measure_posts.submit(data.by_user(predict))
