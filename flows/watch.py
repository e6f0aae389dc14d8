"""The jobs that keep one dataset's results current, in folders side by side.

``run`` has the last full run, ``model`` the current model and ``score`` the last scoring.
"""

from pathlib import Path

from riskweave.artifacts.codec import encode
from riskweave.artifacts.manifest import write_files
from riskweave.artifacts.model_folder import MODEL_FILE, read_model
from riskweave.flows.crawl import crawl
from riskweave.flows.detect import run, score
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, current_run, fetch, skipped, stage
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.methods import METHODS
from riskweave.flows.requests import for_scoring
from riskweave.flows.settings import Settings, change_settings
from riskweave.flows.training import apply, bundle, label_folds, train, without_users
from riskweave.tasks.evaluate.gate import hold_out_for_good, judge_challenger

CURRENT, TWIN = "model", "twin.safetensors"


def retrain(dataset: str, out: str, settings: Settings) -> Outcome:
    """A full run, whose model becomes the current one if it is no worse.

    Both have learned from the labels, so their twins are compared: the same models, trained
    without a fixed fifth of the users.
    """
    outcome, current = run(dataset, out, settings), Path(out).parent / CURRENT
    if not (saved := {Path(n).name: c for n, c in outcome.files.items() if n.startswith("model/")}):
        return outcome
    i = open_dataset(dataset, settings)
    held = stage(hold_out_for_good, i.tables["labels"])
    twin, old = _train_twin(i, held), current / TWIN
    if not (current / MODEL_FILE).is_file():
        promote, note = True, "this is the first model, so it is the current one"
    elif not old.is_file():
        promote, note = True, "the current model has no held-out figures, so this one replaces it"
    elif twin is None:
        promote, note = (
            False,
            "this model cannot be tested on unseen users, so the current one stays",
        )
    else:
        rivals = [_try(dataset, settings, stage(read_model, old)), _try(dataset, settings, twin)]
        promote, note = fetch(stage(judge_challenger, *rivals, i.users(), i.tables["labels"], held))
    outcome.facts |= {"promoted": promote, "notes": [*outcome.facts["notes"], note]}
    if promote:
        saved |= {TWIN: encode(fetch(twin))} if twin else {}
        outcome.files |= {f"../{CURRENT}/{name}": content for name, content in saved.items()}
    return outcome


def rescore(dataset: str, out: str, settings: Settings) -> Outcome:
    """Scores with the current model, and says what changed. If there is none, one is trained."""
    folder = Path(out)
    model = folder.parent / CURRENT / MODEL_FILE
    if trained := not model.is_file():
        fetch(open_dataset(dataset, settings).tables["labels"])
        first = retrain(dataset, out, settings)
        write_files(
            folder,
            {name: content for name, content in first.files.items() if name.startswith("../")},
        )
    since = {"since": out} if (folder / "scores.parquet").is_file() else {}
    outcome = score(dataset, out, for_scoring(model, change_settings(settings, since)), str(model))
    return Outcome(outcome.facts | {"trained": trained}, outcome.files)


def recrawl(dataset: str, out: str, settings: Settings) -> Outcome:
    write_files(Path(dataset), crawl(dataset, dataset, settings).files)
    return rescore(dataset, out, settings)


def _train_twin(i: Inputs, held: Pending) -> Pending | None:
    if not METHODS[i.settings.method].inductive or skipped(held):
        return None
    rest = without_users(i, held)
    twin = bundle(train(rest, label_folds(rest), "folds", portable_only=True))
    current_run().settle()
    return None if skipped(twin) else twin


def _try(dataset: str, settings: Settings, twin: Pending) -> Pending:
    trained = change_settings(
        Settings(), fetch(twin).settings, {"data": settings.data.model_dump()}
    )
    return apply(open_dataset(dataset, trained, model=twin), twin).verdicts
