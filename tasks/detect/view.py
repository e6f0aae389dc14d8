"""The contract of a view, and the cross-fitting that every view goes through."""

from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np

from riskweave.artifacts.data import UNKNOWN, Folds, Opinions
from riskweave.artifacts.outcomes import Skip
from riskweave.tasks.threads import map_threads

MOST_TRAINING_USERS = 50_000

Depth = Literal["nested", "folds"]


class View:
    """One way of judging users. A subclass is built from a dataset's label-free inputs."""

    width: ClassVar[int] = 1
    """Columns of output: the score, then the inputs of a paper's fusion."""
    cheap: ClassVar[bool] = False
    """Whether every fold's model is kept and judges everyone, for later stages to build on."""
    portable: ClassVar[bool] = True
    """Whether its model means anything on another network."""
    present: np.ndarray
    """The users of whom this view can say anything."""

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        """Learn from `rows`, which hold both classes. `labels` has only the visible ones."""
        raise NotImplementedError

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        """`rows` x `width`."""
        raise NotImplementedError


Models = list[tuple[list[int], Any]]
"""Each model, after the folds that were hidden from it. The first saw every label."""


def fit_view(
    kind: type[View], inputs: list[Any], folds: Folds, depth: Depth, seed: int
) -> Opinions:
    """`fit_models`, `judge_users` and `gather_opinions` at once, for a dataset in one part."""
    view = kind(*inputs)
    models = _fit_models(view, folds, depth, seed)
    return gather_opinions(keep_models(kind, models), [_judge_users(view, models, folds)])


def fit_models(
    kind: type[View], inputs: list[Any], folds: Folds, depth: Depth, seed: int
) -> Models:
    """Fit with no fold hidden, with each one hidden and, if nested, with each pair hidden.

    The fusion that judges fold k must learn from outputs that owe nothing to fold k. The model
    that hides j and k gives those for fold j, and for fold k when j is judged, so K folds need
    K(K-1)/2 such models, not K(K-1).
    """
    return _fit_models(kind(*inputs), folds, depth, seed)


def judge_users(kind: type[View], inputs: list[Any], models: Models, folds: Folds) -> Opinions:
    """Outputs alone, for the users of one part."""
    return _judge_users(kind(*inputs), models, folds)


def keep_models(kind: type[View], models: Models) -> Opinions:
    """Opinions of nobody, with the models that later stages need."""
    fold_models = [model for hidden, model in models if len(hidden) == 1] if kind.cheap else None
    return Opinions(models[0][1] if kind.portable else None, np.empty(0), None, fold_models)


def gather_opinions(kept: Opinions, parts: list[Opinions]) -> Opinions:
    blind = [part.blind for part in parts if part.blind is not None]
    outputs = np.concatenate([part.outputs for part in parts])
    if np.isnan(outputs).all():
        raise Skip("no user has what this view reads")
    return replace(kept, outputs=outputs, blind=np.concatenate(blind, axis=1) if blind else None)


def apply_view(kind: type[View], inputs: list[Any], kept: Opinions) -> Opinions:
    """A saved model's outputs, for the users of one part."""
    view = kind(*inputs)
    return Opinions(None, _predict(view, kept.model, view.present))


def _fit_models(view: View, folds: Folds, depth: Depth, seed: int) -> Models:
    def fit_hiding(hidden: list[int]) -> tuple[list[int], Any]:
        rng = np.random.default_rng([seed, len(hidden), *hidden])
        labels = np.where(np.isin(folds.fold, hidden), UNKNOWN, folds.label)
        rows = np.flatnonzero(view.present & (labels != UNKNOWN))
        if len(rows) > MOST_TRAINING_USERS:
            rows = np.sort(rng.choice(rows, MOST_TRAINING_USERS, replace=False))
        return hidden, view.fit(rows, labels, rng) if len(np.unique(labels[rows])) == 2 else None

    sizes = range(3 if depth == "nested" else 2)
    hidings = [list(hidden) for size in sizes for hidden in combinations(range(folds.count), size)]
    if (models := map_threads(fit_hiding, hidings))[0][1] is None:
        raise Skip("the users that this view covers do not include both a risky and a safe label")
    return models


def _judge_users(view: View, models: Models, folds: Folds) -> Opinions:
    outputs = np.full((len(folds.label), view.width), np.nan, np.float32)
    count = sum(len(hidden) == 1 for hidden, _ in models)
    blind = np.full((count, *outputs.shape), np.nan, np.float32)

    def judge(hidden: list[int], model: Any) -> None:
        unseen = np.isin(folds.fold, hidden)
        if not hidden or (view.cheap and len(hidden) == 1):
            unseen |= folds.label == UNKNOWN
        predicted = _predict(view, model, unseen)
        for fold in hidden:
            # With a pair hidden, each of its folds takes the other one's users.
            taken = unseen & ((folds.fold != fold) | (len(hidden) == 1))
            blind[fold, taken] = predicted[taken]
        if len(hidden) < 2:
            own = folds.fold == (hidden[0] if hidden else -1)
            outputs[own] = predicted[own]

    map_threads(lambda pair: judge(*pair), models)
    return Opinions(None, outputs, blind if len(models[-1][0]) == 2 else None)


def _predict(view: View, model: Any, wanted: np.ndarray) -> np.ndarray:
    outputs = np.full((len(wanted), view.width), np.nan, np.float32)
    if model is not None and len(rows := np.flatnonzero(wanted & view.present)):
        outputs[rows] = view.predict(model, rows).reshape(len(rows), view.width)
    return outputs
