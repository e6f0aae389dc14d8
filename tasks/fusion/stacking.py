"""Stacked generalisation: the fusion learns from outputs that the views gave out of fold."""

from dataclasses import replace

import numpy as np

from ...artifacts.data import Folds, FusedScores, ViewScores
from ...artifacts.models import FusionModel
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..inputs.parts import MOST_TRAINING_USERS
from ..numerics.threads import map_threads
from .base import Fusion, FusionParams, Outputs, without

_LOCATION = "location"


@cached_task
def fuse_views(
    views: dict[str, ViewScores], folds: Folds, kind: type[Fusion], params: FusionParams, seed: int
) -> FusedScores:
    """Fit the fusion and score everyone. With nested views, labelled users are out of fold."""
    outputs, labelled = _outputs(views), np.flatnonzero(folds.fold >= 0)
    fusion = kind(params)
    model = _train(fusion, _take(outputs, labelled), folds.label[labelled], [seed])
    fused = _fuse(fusion, model, outputs)
    if all(view.nested_oof is not None for view in views.values()):
        held_out = map_threads(
            lambda fold: fuse_fold(views, folds, fold, kind, params, seed), range(folds.count)
        )
        for fold, part in enumerate(held_out):
            rows = folds.fold == fold
            fused.risk[rows], fused.without_location[rows] = part.risk, part.without_location
            for name, values in part.contributions.items():
                fused.contributions[name][rows] = values
    return fused


def fuse_fold(
    views: dict[str, ViewScores],
    folds: Folds,
    fold: int,
    kind: type[Fusion],
    params: FusionParams,
    seed: int,
) -> FusedScores:
    """Score the users of one fold with a fusion and a threshold that were fitted without them."""
    nested_oof = _outputs({n: replace(v, outputs=v.nested_oof[fold]) for n, v in views.items()})  # type: ignore[index]
    rows, fusion = np.flatnonzero((folds.fold >= 0) & (folds.fold != fold)), kind(params)
    model = _train(fusion, _take(nested_oof, rows), folds.label[rows], [seed, fold + 1])
    return _fuse(fusion, model, _take(nested_oof, np.flatnonzero(folds.fold == fold)))


@cached_task
def apply_fusion(
    views: dict[str, ViewScores], model: FusionModel, kind: type[Fusion], params: FusionParams
) -> FusedScores:
    return _fuse(kind(params), model, _outputs(views))


def choose_threshold(risk: np.ndarray, y: np.ndarray) -> float:
    """The cut with the best F1 for the risky class, halfway to the next lower risk."""
    levels, level = np.unique(risk, return_inverse=True)
    flagged, hits = (np.bincount(level, weights)[::-1].cumsum()[::-1] for weights in (None, y))
    best = int(np.argmax(hits / (flagged + y.sum())))
    return float((levels[best] + levels[max(best - 1, 0)]) / 2)


def _outputs(views: dict[str, ViewScores]) -> Outputs:
    if not views:
        raise Skip("the dataset has nothing that this method can read, for users of both labels")
    return {name: view.outputs for name, view in views.items()}


def _take(outputs: Outputs, rows: np.ndarray) -> Outputs:
    return {name: values[rows] for name, values in outputs.items()}


def _train(fusion: Fusion, outputs: Outputs, y: np.ndarray, seed: list[int]) -> FusionModel:
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(len(y))[:MOST_TRAINING_USERS])
    fitted = fusion.fit(_take(outputs, rows), y[rows], rng)
    return FusionModel(fitted, choose_threshold(fusion.predict(fitted, outputs), y))


def _fuse(fusion: Fusion, model: FusionModel, outputs: Outputs) -> FusedScores:
    others = without(outputs, _LOCATION)
    seen = np.any([~np.isnan(values[:, 0]) for values in others.values()], axis=0)
    contributions = {
        name: np.where(np.isnan(outputs[name][:, 0]), np.nan, values).astype(np.float32)
        for name, values in fusion.contributions(model.fitted, outputs).items()
    }
    without_location = np.where(seen, fusion.predict(model.fitted, others), 0)
    return FusedScores(
        fusion.predict(model.fitted, outputs), without_location, contributions, model
    )
