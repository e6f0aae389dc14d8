"""Cross-fitting: every labelled user is scored by a model that did not see their label."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations, zip_longest
from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, Folds, Vectors, ViewScores
from ...artifacts.models import Model
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.parts import join_users, take_users
from ..label.folds import MOST_TRAINING_USERS
from ..numerics.threads import map_threads
from .classifier import Classifier

# A model that hides two folds scores nobody's risk. It only gives the fusion its examples.
_ENOUGH_FOR_NESTED = 10_000

Models = list[tuple[list[list[int]], Any]]
"""Each model, after the sets of hidden folds that it serves. The first serves the empty set."""


@cached_task
def fit_view(
    kind: type[Classifier], inputs: list[Any], folds: Folds, nested: bool, save: bool, seed: int
) -> ViewScores:
    """Fit a view's models and score all users with them, for a dataset in one part."""
    view = kind(*inputs)
    models = _fit_models(view, folds, nested, seed)
    return join_scores(keep_models(kind, models, save), [_score_users(view, models, folds)])


@cached_task
def fit_models(
    kind: type[Classifier], inputs: list[Any], folds: Folds, nested: bool, seed: int
) -> Models:
    """Fit with no fold hidden, with each one hidden and, if `nested`, with each pair hidden.

    The fusion that scores fold k must learn from outputs that owe nothing to fold k. The model
    that hides j and k gives those for fold j, and for fold k when j is scored, so K folds need
    K(K-1)/2 such models, not K(K-1). Where one fold fills a training sample, three serve them all.
    """
    return _fit_models(kind(*inputs), folds, nested, seed)


@cached_task
def fit_to_blocks(
    kind: type[Classifier], blocks: Iterable[list[Any]], folds: Folds, nested: bool, seed: int
) -> Models:
    """As `fit_models`, from each part's inputs in turn. It keeps a training sample of each fold.

    The first input says who is present.
    """
    draw = np.random.default_rng(seed).random(len(folds.fold))
    kept: list[Any] = []
    users, start = np.empty(0, int), 0
    for inputs in blocks:
        present = inputs[0].present
        users = np.append(users, start + np.arange(len(present)))
        wanted = np.append(np.ones(len(users) - len(present), bool), present)
        rank = pl.col("draw").rank("ordinal").over("fold")
        table = pl.DataFrame({"draw": draw[users], "fold": np.where(wanted, folds.fold[users], -1)})
        rows = table.select((pl.col("fold") >= 0) & (rank <= MOST_TRAINING_USERS)).to_numpy()[:, 0]
        kept = [
            take_users(join_users([earlier, given]) if earlier else given, rows)
            if isinstance(given, Vectors)
            else given
            for given, earlier in zip_longest(inputs, kept)
        ]
        users, start = users[rows], start + len(present)
    return _fit_models(kind(*kept), take_users(folds, users), nested, seed, folds.count)


@cached_task
def score_users(
    kind: type[Classifier], inputs: list[Any], models: Models, folds: Folds
) -> ViewScores:
    """Score the users of one part out of fold."""
    return _score_users(kind(*inputs), models, folds)


@cached_task
def keep_models(kind: type[Classifier], models: Models, save: bool) -> ViewScores:
    """Pick the models that later tasks need. The result holds no scores yet."""
    final = kind.export(models[0][1]) if save else None
    return ViewScores(
        final, np.empty(0), None, _by_fold(models) if kind.keeps_fold_models else None
    )


@cached_task
def join_scores(kept: ViewScores, parts: list[ViewScores]) -> ViewScores:
    """Put the scores of all parts beside the models in `kept`."""
    nested = [part.nested_oof for part in parts if part.nested_oof is not None]
    outputs = np.concatenate([part.outputs for part in parts])
    if np.isnan(outputs).all():
        raise Skip("no user has what this view reads")
    return replace(kept, outputs=outputs, nested_oof=np.hstack(nested) if nested else None)


@cached_task
def load_view(model: Model, name: str) -> ViewScores:
    """Take one view out of a saved model. The result holds no scores yet."""
    if name not in model.views:
        raise Skip(f"the model was trained without {name}")
    return ViewScores(model.views[name], np.empty(0))


@cached_task
def apply_view(kind: type[Classifier], inputs: list[Any], kept: ViewScores) -> ViewScores:
    """Score the users of one part with a saved model."""
    view = kind(*inputs)
    return ViewScores(None, _predict(view, kind.restore(kept.model), view.present))


def _fit_models(view: Classifier, folds: Folds, nested: bool, seed: int, count: int = 0) -> Models:
    """`count` is the number of folds, if `folds` are only a sample's."""
    count = count or folds.count

    def fit_without(hidden: tuple[int, ...]) -> Any:
        rng = np.random.default_rng([seed, len(hidden), *hidden])
        labels = np.where(folds.among(hidden), np.int8(UNKNOWN), folds.label)
        rows = np.flatnonzero(view.present & (labels != UNKNOWN))
        if len(rows) > MOST_TRAINING_USERS:
            rows = np.sort(rng.choice(rows, MOST_TRAINING_USERS, replace=False))
        return view.fit(rows, labels, rng) if len(np.unique(labels[rows])) == 2 else None

    sizes = np.bincount(folds.fold[view.present & (folds.fold >= 0)], minlength=count)
    served: dict[tuple[int, ...], list[list[int]]] = {}
    for size in range(3 if nested else 2):
        for hidden in combinations(range(count), size):
            unread = hidden if view.reads_other_labels else _hide_surplus(hidden, sizes)
            served.setdefault(unread, []).append(list(hidden))
    if (models := map_threads(fit_without, served))[0] is None:
        raise Skip("the users that this view covers do not include both a risky and a safe label")
    return list(zip(served.values(), models, strict=True))


def _hide_surplus(hidden: tuple[int, ...], sizes: np.ndarray) -> tuple[int, ...]:
    """Hide the folds too that come after those which fill a training sample."""
    visible = [fold for fold in range(len(sizes)) if fold not in hidden]
    enough = _ENOUGH_FOR_NESTED if len(hidden) == 2 else MOST_TRAINING_USERS
    needed = np.searchsorted(sizes[visible].cumsum(), enough) + 1
    return tuple(sorted([*hidden, *visible[needed:]]))


def _by_fold(models: Models) -> list[Any]:
    single = {sets[0]: model for served, model in models for sets in served if len(sets) == 1}
    return [single[fold] for fold in sorted(single)]


def _score_users(view: Classifier, models: Models, folds: Folds) -> ViewScores:
    outputs = np.full((len(folds.label), view.width), np.nan, np.float32)
    nested_oof = np.full((len(_by_fold(models)), *outputs.shape), np.nan, np.float32)
    unlabelled, examples = folds.label == UNKNOWN, folds.examples() | view.scores_everyone

    def unseen(hidden: list[int]) -> np.ndarray:
        if len(hidden) == 2:
            return folds.among(hidden) & examples
        return folds.among(hidden) | (unlabelled & (not hidden or view.scores_everyone))

    def score(served: list[list[int]], model: Any) -> None:
        wanted = list(map(unseen, served))
        predicted = _predict(view, model, np.any(wanted, axis=0))
        for hidden, users in zip(served, map(np.flatnonzero, wanted), strict=True):
            fold_of = folds.fold[users]
            for fold in hidden:
                # With a pair hidden, each of its folds takes the other one's users.
                taken = users[fold_of != fold] if len(hidden) == 2 else users
                nested_oof[fold, taken] = predicted[taken]
            if len(hidden) < 2:
                own = users[fold_of == (hidden[0] if hidden else -1)]
                outputs[own] = predicted[own]

    map_threads(lambda pair: score(*pair), models)
    nested = any(len(hidden) == 2 for served, _ in models for hidden in served)
    return ViewScores(None, outputs, nested_oof if nested else None)


def _predict(view: Classifier, model: Any, wanted: np.ndarray) -> np.ndarray:
    outputs = np.full((len(wanted), view.width), np.nan, np.float32)
    if model is not None and len(rows := np.flatnonzero(wanted & view.present)):
        outputs[rows] = view.predict(model, rows).reshape(len(rows), view.width)
    return outputs
