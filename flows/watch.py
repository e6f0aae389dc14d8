"""The jobs that keep one dataset's results current, in folders side by side.

``run`` has the last full run, ``model`` the current model and ``score`` the last scoring.
``models`` keeps each model that was replaced, and ``changes`` what each scoring changed.
"""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ..artifacts.codec import encode
from ..artifacts.data import FusedScores
from ..artifacts.files import write_atomically
from ..artifacts.home import temporary_folder
from ..artifacts.locks import locked
from ..artifacts.manifest import check_files, write_files
from ..artifacts.model_folder import MODEL_FILE
from ..artifacts.models import Model
from ..tasks.caching import Future, current_run
from ..tasks.evaluate.gate import choose_holdout, compare_models
from ..tasks.fusion.changes import list_changes
from ..tasks.fusion.model import read_model
from .crawl import crawl
from .dataset import Dataset, open_dataset
from .detect import run, score
from .jobs.decorator import flow, wiring_of
from .jobs.outputs import MODEL_FILES
from .jobs.overrides import change_settings
from .jobs.perform import Outcome
from .jobs.saved_model import for_scoring
from .settings import DEFAULTS, Settings
from .training import apply, bundle, can_start, train, without_users

CURRENT, HOLDOUT_MODEL = "model", "twin.safetensors"
_REPLACED, _CHANGES = "models", "changes"


@flow
def retrain(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    """A full run, whose model becomes the current one if it is no worse.

    Both have learned from the labels, so their holdout models are compared instead. Those are
    trained in the same way, without a fixed fifth of the users.
    """
    check_files(current := Path(out).parent / CURRENT, [*MODEL_FILES, HOLDOUT_MODEL])
    outcome = wiring_of(run)(dataset, out, settings)
    if not (saved := {Path(n).name: c for n, c in outcome.files.items() if n.startswith("model/")}):
        return outcome
    data = open_dataset(dataset, settings)
    held = choose_holdout.submit(data.tables["labels"])
    holdout_model, old = _train_holdout_model(data, held), current / HOLDOUT_MODEL
    if not (current / MODEL_FILE).is_file():
        promote, note = True, "this is the first model, so it is the current one"
    elif not old.is_file():
        promote, note = True, "the current model has no held-out figures, so this one replaces it"
    elif holdout_model is None:
        promote, note = (
            False,
            "this model cannot be tested on unseen users, so the current one stays",
        )
    else:
        rivals = (
            _score_with(dataset, settings, read_model.submit(old)),
            _score_with(dataset, settings, holdout_model),
        )
        promote, note = compare_models.submit(
            *rivals, data.users(), data.tables["labels"], held
        ).result()
    outcome.facts |= {"promoted": promote, "notes": [*outcome.facts["notes"], note]}
    if promote:
        saved |= {HOLDOUT_MODEL: encode(holdout_model.result())} if holdout_model else {}
        outcome.files |= {f"../{CURRENT}/{name}": content for name, content in saved.items()}
        replaced, kept = read_model_folder(current), f"../{_REPLACED}/{_timestamp()}"
        if replaced and replaced[MODEL_FILE] != saved[MODEL_FILE]:
            # First, so that a run which is killed while it writes has not lost this model.
            outcome.files = {f"{kept}/{n}": c for n, c in replaced.items()} | outcome.files
    return outcome


@flow
def rescore(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    """Scores with the current model, and says what changed. If there is none, one is trained."""
    model = Path(out).parent / CURRENT / MODEL_FILE
    if model.is_file():
        outcome = _score_since_last(dataset, out, settings, model)
    else:
        if not can_start(data := open_dataset(dataset, settings)):
            data.tables["labels"].result()
        first = wiring_of(retrain)(dataset, out, settings).files
        # The model becomes current together with the scores, so a failed run leaves none behind.
        with temporary_folder() as folder:
            write_atomically(folder / MODEL_FILE, first[f"../{CURRENT}/{MODEL_FILE}"])
            outcome = _score_since_last(dataset, out, settings, folder / MODEL_FILE)
        outcome.files |= {
            name: content for name, content in first.items() if name.startswith("../")
        }
        outcome.facts["trained"] = True
    outcome.facts["parameters"]["model"] = str(model)
    return outcome


@flow
def recrawl(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    write_files(Path(dataset), wiring_of(crawl)(dataset, dataset, settings).files)
    return wiring_of(rescore)(dataset, out, settings)


def read_model_folder(folder: Path) -> dict[str, bytes]:
    """The files of the model in `folder`, if there is one."""
    if not (folder / MODEL_FILE).is_file():
        return {}
    with locked(folder, shared=True):
        paths = (folder / name for name in (*MODEL_FILES, HOLDOUT_MODEL))
        return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _score_since_last(dataset: str, out: str, settings: Settings, model: Path) -> Outcome:
    since = {"since": out} if (Path(out) / "scores.parquet").is_file() else {}
    used = for_scoring(model, change_settings(settings, since))
    outcome = wiring_of(score)(dataset, out, str(model), used)
    outcome.facts |= {
        "trained": False,
        "parameters": {"dataset": dataset, "out": out, "settings": used},
    }
    if len(changed := _find_changed(outcome)):
        outcome.files = {f"../{_CHANGES}/{_timestamp()}.parquet": changed} | outcome.files
    return outcome


def _find_changed(scoring: Outcome) -> pl.DataFrame:
    """With no earlier scoring to compare with, as after `forget`, every flag counts as new."""
    if changes := scoring.files.get("changes.parquet"):
        return changes.result().filter(pl.col("newly_flagged") | pl.col("change").ne_missing(0))
    baseline = scoring.files["baseline.parquet"].result()
    return list_changes(baseline, baseline.clear()).filter("newly_flagged")


def _timestamp() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"


def _train_holdout_model(data: Dataset, held: Future[pl.DataFrame]) -> Future[Model] | None:
    if not data.settings.chosen_method().inductive or held.skipped():
        return None
    rest = without_users(data, held)
    holdout_model = bundle(train(rest, nested=False))
    current_run().wait_for_all()
    return None if holdout_model.skipped() else holdout_model


def _score_with(
    dataset: str, settings: Settings, holdout_model: Future[Model]
) -> Future[FusedScores]:
    trained = change_settings(
        Settings(), holdout_model.result().settings, {"data": settings.data.model_dump()}
    )
    return apply(open_dataset(dataset, trained, model=holdout_model), holdout_model).fused
