"""Putting a model together from a run's stages, and taking it apart for scoring."""

from typing import Any

import numpy as np

from riskweave.artifacts.data import Opinions, Verdicts
from riskweave.artifacts.models import Judge, Model
from riskweave.artifacts.outcomes import Skip


def bundle_model(
    settings: dict[str, Any],
    learned: dict[str, Any],
    views: dict[str, Opinions],
    verdicts: Verdicts,
) -> Model:
    return Model(settings, learned, {n: view.model for n, view in views.items()}, verdicts.judge)


def take_part(model: Model, shelf: str, name: str) -> Any:
    if name not in (parts := getattr(model, shelf)):
        raise Skip(f"the model was trained without {name}")
    return parts[name]


def take_view(model: Model, name: str) -> Opinions:
    """Opinions of nobody, with the view's model."""
    return Opinions(take_part(model, "views", name), np.empty(0))


def take_judge(model: Model) -> Judge:
    return model.judge
