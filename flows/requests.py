"""What a user asks for, and the job's parameters that follow from it."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from riskweave.artifacts import ledger
from riskweave.artifacts.files import hash_file, make_folder
from riskweave.artifacts.model_folder import find_model, read_model
from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.jobs import Wiring
from riskweave.flows.methods import views_of
from riskweave.flows.outputs import check_output
from riskweave.flows.settings import SETTINGS_FILE, Settings, change_settings, read_settings
from riskweave.tasks.context.lexicon import CRITERIA_SETS
from riskweave.tasks.ingest.forgotten import anyone_forgotten

_MODULES = {
    "run": "detect",
    "score": "detect",
    "retrain": "watch",
    "rescore": "watch",
    "recrawl": "watch",
}
# What describes the data at hand or the review, and so is not fixed by a saved model.
_FREE_WHEN_SCORING = {"part_mb", "description", "data", "decision", "since", "labels", "verdicts"}
_PATHS = """labels verdicts since label.keywords label.reference evaluation.test influence.scores
context.liwc context.knowledge"""
_NAMES_OR_PATHS = "encoder.model paths.image_encoder context.spacy"


@dataclass(frozen=True)
class Request:
    """The ledger keeps this rather than the settings, so that a rerun reads a mended settings file.

    Paths in `changes` are relative to `folder`.
    """

    job: str
    dataset: str
    out: str
    changes: list[dict[str, Any]]
    folder: str
    model: str | None = None
    dask: str | None = None
    force: list[str] = field(default_factory=list)

    def wiring(self) -> Wiring:
        return getattr(
            import_module(f"riskweave.flows.{_MODULES.get(self.job, self.job)}"), self.job
        )


def prepare(request: Request) -> dict[str, Any]:
    dataset, out = Path(request.dataset), Path(request.out)
    given = [{key: value for key, value in c.items() if value is not None} for c in request.changes]
    settings = settle_settings(dataset, given, Path(request.folder))
    parameters: dict[str, Any] = {"dataset": str(dataset), "out": str(out), "settings": settings}
    if request.model is not None:
        path = find_model(Path(request.model))
        named = {key.partition(".")[0] for change in given for key in change}
        if fixed := named - _FREE_WHEN_SCORING - {"encoder"}:
            raise InputError(f"setting {min(fixed)}: it was fixed when the model was trained")
        _refuse_withdrawn(path)
        parameters |= {"model": str(path), "settings": for_scoring(path, settings)}
    if not views_of(parameters["settings"]):
        raise InputError(f"{settings.method} has no view for the aspects {settings.aspects}")
    check_output(request.job, dataset, out, parameters["settings"])
    try:
        make_folder(out)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    return parameters


def settle_settings(dataset: Path, changes: list[dict[str, Any]], folder: Path) -> Settings:
    """The defaults, then the dataset's settings file, then each of `changes`."""
    own = read_settings(dataset / SETTINGS_FILE) if (dataset / SETTINGS_FILE).is_file() else {}
    settings = change_settings(Settings(), own)
    settings = change_settings(settings, anchor_paths(settings, dataset), *changes)
    return change_settings(settings, anchor_paths(settings, folder))


def for_scoring(model: Path, asked: Settings) -> Settings:
    saved = read_model(model).settings
    # Models of release 0.2.0 have no such setting, and learned from the mean of the last layer.
    trained = change_settings(Settings(), {"encoder.pooling": "mean"}, saved)
    # A model file alone must not make this machine contact a hub.
    encoder = {
        "download": bool(asked.encoder.model),
        "model": asked.encoder.model or trained.encoder.model,
    }
    if Path(encoder["model"] or "").name != Path(trained.encoder.model or "").name:  # type: ignore[arg-type]
        raise InputError(
            f"the model was trained with the encoder {trained.encoder.model or 'left out'}"
        )
    free = asked.model_dump(include=_FREE_WHEN_SCORING, exclude_none=True)
    return change_settings(trained, free, {"encoder": encoder})


def _refuse_withdrawn(model: Path) -> None:
    if anyone_forgotten():
        name = hash_file(model)
        made = [
            entry for entry in ledger.entries() if entry.get("trained") and entry["model"] == name
        ]
        if made and all(entry.get("withdrawn") for entry in made):
            raise InputError(
                "this model learned from a user who has since been forgotten: train it again"
            )


def anchor_paths(settings: Settings, folder: Path) -> dict[str, str]:
    """The paths in `settings` made absolute, since workers have other working folders."""
    absolute: dict[str, str] = {}
    for key in [*_PATHS.split(), *_NAMES_OR_PATHS.split(), "context.criteria"]:
        group, _, name = key.rpartition(".")
        if value := getattr(getattr(settings, group) if group else settings, name):
            path = folder / Path(value).expanduser()
            named = (
                value in CRITERIA_SETS
                if name == "criteria"
                else key in _NAMES_OR_PATHS.split() and not path.is_dir()
            )
            absolute |= {} if named else {key: str(path)}
    return absolute
