"""Putting a saved model together from a run's results, and reading it again."""

from pathlib import Path
from typing import Any

from ...artifacts import model_folder
from ...artifacts.data import FusedScores, ViewScores
from ...artifacts.models import FusionModel, Model
from ...artifacts.outcomes import Noted
from ..caching import cached_task


@cached_task
def bundle_model(
    settings: dict[str, Any],
    learned: dict[str, Any],
    views: dict[str, ViewScores],
    fused: FusedScores,
) -> Noted[Model]:
    saved = {name: view.model for name, view in views.items() if view.model is not None}
    notes = [
        f"the saved model leaves out the view {name}: loading its estimator would run code"
        for name in views
        if name not in saved
    ]
    if not saved.keys() & {"starter", "posts"}:  # then any starter model may score the posts
        learned = {
            name: value for name, value in learned.items() if name not in ("starter", "categories")
        }
    return Noted(Model(settings, learned, saved, fused.model), notes)


@cached_task
def read_model(path: Path) -> Model:
    return model_folder.read_model(path)


@cached_task
def load_fusion(model: Model) -> FusionModel:
    return model.fusion
