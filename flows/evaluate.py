"""Evaluation:  configurations x folds ─ predictions ─ metrics ─ report.

Equal calls are one task, so what configurations share is computed once.
"""

from pathlib import Path

import polars as pl

from ..artifacts.data import Folds
from ..artifacts.home import is_temporary
from ..artifacts.outcomes import InputError
from ..tasks.caching import Future, current_run, gather
from ..tasks.communities.params import GROUP_METHODS
from ..tasks.evaluate.basis import add_caveat
from ..tasks.evaluate.metrics import KEYS, measure_folds, summarise_folds
from ..tasks.evaluate.predictions import compare, gather_predictions, predict_fold
from ..tasks.evaluate.splits import (
    cut_later_edges,
    cut_later_posts,
    hold_out_fold,
    hold_out_latest,
    keep_users,
)
from ..tasks.report.evaluation import evaluation_files, paper_tables
from .communities import evaluate_groups
from .configurations import list_configurations
from .dataset import Dataset, open_dataset
from .evaluation_details import find_details
from .ingest import ingest
from .jobs.decorator import flow
from .jobs.overrides import change_settings
from .jobs.perform import Outcome
from .settings import DEFAULTS, Settings
from .training import apply, bundle, fit_views, label_folds, train, training_folds, without_users


@flow
def evaluate(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    data, methods = open_dataset(dataset, settings), set(settings.evaluation.methods)
    if methods:
        of_groups = methods <= set(GROUP_METHODS)
    else:
        of_groups = bool(data.tables["labels"].skipped() and not data.tables["groups"].skipped())
    if (settings.evaluation.task or ("communities" if of_groups else "risk")) == "risk":
        return _evaluate_risk(dataset, settings)
    if methods and not of_groups:
        raise InputError(f"communities are evaluated for the methods {' and '.join(GROUP_METHODS)}")
    return evaluate_groups(data, dataset)


def _evaluate_risk(dataset: str, settings: Settings) -> Outcome:
    protocol = settings.evaluation.protocol
    configurations = list_configurations(settings)
    whole = open_dataset(dataset, change_settings(settings, {"method": "weave"}))
    folds = label_folds(whole).result()
    parts, keys, notes = {}, {}, current_run().notes()
    for name, configuration in configurations:
        data, method = open_dataset(dataset, configuration), configuration.method
        inductive = protocol != "kfold" and configuration.chosen_method().inductive
        key = {
            "method": method,
            "configuration": name,
            "setting": "inductive" if inductive else "transductive",
        }
        if protocol == "transfer" and not inductive:
            notes.append(
                f"skipped {method}: it is transductive, so it cannot score another network"
            )
            continue
        for fold, part in enumerate(_PROTOCOLS[protocol](data)):
            parts[title := f"{method} {name}/{fold}"], keys[title] = part, key | {"fold": fold}
    for title, part in parts.items():
        if reason := part.skipped():
            notes.append(f"skipped {title.rpartition('/')[0].strip()}: {reason}")

    predictions = gather_predictions.submit(gather(parts), keys)
    by_fold = measure_folds.submit(predictions, settings.evaluation.k)
    metrics = summarise_folds.submit(by_fold, KEYS)
    details = (
        find_details(whole, predictions, metrics) if settings.evaluation.baselines != "none" else {}
    )
    facts = {
        "description": settings.description,
        "about": add_caveat(_describe_data(dataset, folds, settings), notes),
        "methods": {c.method: c.chosen_method().description for _, c in configurations},
        "task": "risk",
        "protocol": protocol,
        "notes": list(dict.fromkeys(notes)),
    }
    files = {
        "predictions.parquet": predictions.result(),
        "metrics.csv": metrics.result().write_csv(float_precision=6).encode(),
        "metrics_by_fold.csv": by_fold.result().write_csv(float_precision=6).encode(),
    }
    found = {name: table.result() for name, table in details.items() if not table.skipped()}
    files |= evaluation_files(metrics.result(), found, settings.evaluation.k, facts)
    for title, rows in paper_tables(metrics.result()).items():
        current_run().show_table(title, rows)
    return Outcome(facts, files)


def _describe_data(dataset: str, folds: Folds, settings: Settings) -> str:
    safe, risky = folds.sizes
    name = "Tables given from Python" if is_temporary(Path(dataset)) else Path(dataset).name
    split = {
        "time": "one split by time",
        "transfer": f"tested on {Path(settings.evaluation.test or '').name}",
    }
    return (
        f"{name}: {len(folds.label):,} users, {risky:,} labelled risky and {safe:,} safe; "
        f"{split.get(settings.evaluation.protocol, f'{folds.count} folds')}, seed {settings.seed}."
    )


def _cross_validate(data: Dataset) -> list[Future[pl.DataFrame]]:
    s, folds = data.settings, training_folds(data)[1]
    views = gather(fit_views(data, list(s.chosen_views().values()), folds, nested=True))
    how = s.chosen_method().fusion, s.fusion, s.decision, s.seed
    truth = data.users(), data.tables["labels"]
    return [
        predict_fold.submit(
            views, folds, fold, *how, *truth, name=f"predict_{s.method}_fold_{fold}", heavy=True
        )
        for fold in range(folds.result().count)
    ]


def _hold_out_folds(data: Dataset) -> list[Future[pl.DataFrame]]:
    folds = label_folds(data)
    held = (hold_out_fold.submit(data.users(), folds, k) for k in range(folds.result().count))
    return [_hold_out(data, users) for users in held]


def _split_by_time(data: Dataset) -> list[Future[pl.DataFrame]]:
    share, posts = data.settings.evaluation.test_share, data.tables["posts"]
    held = hold_out_latest.submit(posts, data.users(), label_folds(data), share)
    kept = cut_later_posts.submit(posts, held)
    tables = ingest(data.path, data.settings, labels=True, posts=kept)
    tables["edges"] = cut_later_edges.submit(tables["edges"], posts, kept, tables["users"])
    return [_hold_out(Dataset(tables, data.settings), held)]


def _transfer(data: Dataset) -> list[Future[pl.DataFrame]]:
    own = data.settings.model_copy(update={"labels": None, "verdicts": None})
    other = open_dataset(str(own.evaluation.test), own)
    return [_test(data, other, other.tables["labels"])]


def _hold_out(data: Dataset, held: Future[pl.DataFrame]) -> Future[pl.DataFrame]:
    return _test(without_users(data, held), data, keep_users.submit(data.tables["labels"], held))


def _test(training: Dataset, test: Dataset, labels: Future[pl.DataFrame]) -> Future[pl.DataFrame]:
    settings = training.settings
    detection = train(training, nested=False)
    if settings.chosen_method().inductive:
        model = bundle(detection)
        detection = apply(Dataset(test.tables, settings, model=model), model)
    return compare.submit(
        test.users(),
        detection.fused,
        labels,
        settings.decision,
        name=f"predict_{settings.method}",
    )


_PROTOCOLS = {
    "kfold": _cross_validate,
    "inductive": _hold_out_folds,
    "time": _split_by_time,
    "transfer": _transfer,
}
