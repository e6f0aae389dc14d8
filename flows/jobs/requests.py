"""What a user asks for, and the job's parameters that follow from it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...artifacts.files import make_folder
from ...artifacts.model_folder import find_model
from ...artifacts.outcomes import InputError
from .outputs import check_output
from .overrides import (
    settle_settings,
    with_log_among_results,
)
from .saved_model import FREE_WHEN_SCORING, for_scoring, refuse_withdrawn
from .stage_names import check_stage_names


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
    form: dict[str, Any] | None = None
    """For a served run, the form that all this follows from."""


def prepare(request: Request) -> dict[str, Any]:
    dataset, out = Path(request.dataset), Path(request.out)
    given = [{key: value for key, value in c.items() if value is not None} for c in request.changes]
    settings = settle_settings(dataset, given, Path(request.folder))
    settings = with_log_among_results(settings, dataset, out)
    parameters: dict[str, Any] = {"dataset": str(dataset), "out": str(out), "settings": settings}
    if request.model is not None:
        path = find_model(Path(request.model))
        named = {key.partition(".")[0] for change in given for key in change}
        if fixed := named - FREE_WHEN_SCORING - {"encoder", "starter"}:
            raise InputError(f"setting {min(fixed)}: it was fixed when the model was trained")
        refuse_withdrawn(path)
        parameters |= {"model": str(path), "settings": for_scoring(path, settings)}
    if not parameters["settings"].chosen_views():
        raise InputError(f"{settings.method} has no view for the aspects {settings.aspects}")
    check_stage_names(request.force, out, parameters["settings"])
    check_output(request.job, dataset, out, parameters["settings"])
    try:
        make_folder(out)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    return parameters
