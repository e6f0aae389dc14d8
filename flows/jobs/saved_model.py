"""Whether a saved model may be used, and with which settings."""

from pathlib import Path

from ...artifacts import ledger
from ...artifacts.hashing import hash_file
from ...artifacts.model_folder import read_model
from ...artifacts.outcomes import InputError
from ...tasks.ingest.forgotten import anyone_forgotten
from ..settings import Settings
from .overrides import change_settings

# What describes the data at hand or the review, and so is not fixed by a saved model.
FREE_WHEN_SCORING = {
    "part_mb",
    "description",
    "data",
    "decision",
    "since",
    "labels",
    "verdicts",
    "verdict_log",
}


def for_scoring(path: Path, asked: Settings) -> Settings:
    model = read_model(path)
    # Models of release 0.2.0 have no such setting, and learned from the mean of the last layer.
    trained = change_settings(Settings(), {"encoder.pooling": "mean"}, model.settings)
    # A model file alone must not make this machine contact a hub.
    encoder = {
        "download": bool(asked.encoder.model),
        "model": asked.encoder.model or trained.encoder.model,
    }
    if Path(encoder["model"] or "").name != Path(trained.encoder.model or "").name:  # type: ignore[arg-type]
        raise InputError(
            f"the model was trained with the encoder {trained.encoder.model or 'left out'}"
        )
    free = asked.model_dump(include=FREE_WHEN_SCORING, exclude_none=True)
    # The starter's folder may have moved. A model that does not rest on it leaves all of it free.
    starter = asked.starter.model_dump(exclude_defaults=True)
    for name in starter.keys() - {"model"} if "starter" in model.learned else ():
        if starter[name] != getattr(trained.starter, name):
            raise InputError(f"setting starter.{name}: it was fixed when the model was trained")
    return change_settings(trained, free, {"encoder": encoder, "starter": starter})


def refuse_withdrawn(model: Path) -> None:
    if anyone_forgotten():
        name = hash_file(model)
        made = [
            entry for entry in ledger.entries() if entry.get("trained") and entry["model"] == name
        ]
        if made and all(entry.get("withdrawn") for entry in made):
            raise InputError(
                "this model learned from a user who has since been forgotten: train it again"
            )
