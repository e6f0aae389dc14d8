"""Stacked generalisation: the fusion learns from outputs that the views gave out of fold."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from ...artifacts.data import Folds, FusedScores, ViewScores
from ...artifacts.models import FusionModel
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..label.folds import MOST_TRAINING_USERS
from ..numerics.threads import map_threads
from .base import Fusion, FusionParams, Outputs, split_outputs, without
from .flags import calibrate_flags, discount_volume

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
            fused.risk[rows], fused.lower_risk[rows] = part.risk, part.lower_risk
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
    rows = np.flatnonzero(folds.examples() & (folds.fold != fold))
    known, held = _take(nested_oof, rows), _take(nested_oof, np.flatnonzero(folds.fold == fold))
    fusion = kind(params, [known, held, without(held, _LOCATION)])
    return _fuse(fusion, _train(fusion, known, folds.label[rows], [seed, fold + 1]), held)


@cached_task
def apply_fusion(
    views: dict[str, ViewScores], model: FusionModel, kind: type[Fusion], params: FusionParams
) -> FusedScores:
    return _fuse(kind(params), model, _outputs(views))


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
    return calibrate_flags(fusion, fitted, outputs, y)


def _fuse(fusion: Fusion, model: FusionModel, outputs: Outputs) -> FusedScores:
    blocks = [_fuse_block(fusion, model, block) for block in split_outputs(outputs)]
    contributions = {
        name: np.concatenate([block.contributions.pop(name) for block in blocks])
        for name in list(blocks[0].contributions)
    }
    risk, lower_risk = map(
        np.concatenate, zip(*((b.risk, b.lower_risk) for b in blocks), strict=True)
    )
    return FusedScores(risk, lower_risk, contributions, model)


def _fuse_block(fusion: Fusion, model: FusionModel, outputs: Outputs) -> FusedScores:
    others = without(outputs, _LOCATION)
    seen = np.any([~np.isnan(values[:, 0]) for values in others.values()], axis=0)
    contributions = {
        name: np.where(np.isnan(outputs[name][:, 0]), np.nan, values).astype(np.float32)
        for name, values in fusion.contributions(model.fitted, outputs).items()
    }
    lowest = np.minimum(*(fusion.log_odds(model.fitted, given) for given in (outputs, others)))
    lower_risk = seen * expit(discount_volume(lowest.astype(np.float64), outputs, model.volume))
    return FusedScores(fusion.predict(model.fitted, outputs), lower_risk, contributions, model)
