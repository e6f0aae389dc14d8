"""A view of how a user's neighbours write. It needs no labels, so it works on any network."""

import numpy as np

from riskweave.artifacts.data import Folds, Opinions
from riskweave.tasks.topology.channels import Channels

_IMAGINED_NEIGHBOURS = 2.0


def fit_company(text: Opinions, channels: Channels, folds: Folds) -> Opinions:
    """The model is the typical text score, towards which a user with few neighbours is drawn."""
    typical = _typical(text.outputs)
    outputs = _average(text.outputs, channels, typical)
    if text.blind is None:
        return Opinions(typical, outputs)
    blind = np.array([_average(scores, channels, _typical(scores)) for scores in text.blind])
    # A neighbour's own score may come from a model that saw this user's label; these do not.
    labelled = np.flatnonzero(folds.fold >= 0)
    outputs[labelled] = blind[folds.fold[labelled], labelled]
    return Opinions(typical, outputs, blind)


def apply_company(text: Opinions, channels: Channels, kept: Opinions) -> Opinions:
    return Opinions(kept.model, _average(text.outputs, channels, kept.model))


def _typical(scores: np.ndarray) -> float:
    return float(np.nansum(scores) / max((~np.isnan(scores)).sum(), 1))


def _average(scores: np.ndarray, channels: Channels, typical: float) -> np.ndarray:
    writers = channels["any"] @ (~np.isnan(scores)).astype(np.float32)
    total = channels["any"] @ np.nan_to_num(scores) + _IMAGINED_NEIGHBOURS * typical
    return np.where(writers > 0, total / (writers + _IMAGINED_NEIGHBOURS), np.nan)
