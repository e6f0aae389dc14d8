"""Evaluation:  configurations x folds ─ predictions ─ metrics ─ report.

Equal stage calls are one stage, so what configurations share is computed once.
"""

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.communities import evaluate_groups
from riskweave.flows.configurations import list_configurations
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, current_run, fetch, skipped, stage
from riskweave.flows.ingest import ingest
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.methods import METHODS
from riskweave.flows.settings import Settings
from riskweave.flows.training import apply, bundle, fit_views, label_folds, train, without_users
from riskweave.tasks.communities.params import GROUP_METHODS
from riskweave.tasks.evaluate.metrics import KEYS, measure_folds, summarise_folds
from riskweave.tasks.evaluate.predictions import compare, gather_predictions, predict_fold
from riskweave.tasks.evaluate.splits import (
    cut_later_edges,
    cut_later_posts,
    hold_out_fold,
    hold_out_latest,
    keep_users,
)
from riskweave.tasks.report.evaluation import paper_tables, render_evaluation


def evaluate(dataset: str, out: str, settings: Settings) -> Outcome:
    inputs, methods = open_dataset(dataset, settings), set(settings.evaluation.methods)
    if methods:
        of_groups = methods <= set(GROUP_METHODS)
    else:
        of_groups = bool(skipped(inputs.tables["labels"]) and not skipped(inputs.tables["groups"]))
    if (settings.evaluation.task or ("communities" if of_groups else "risk")) == "risk":
        return _evaluate_risk(dataset, settings)
    if methods and not of_groups:
        raise InputError(f"communities are evaluated for the methods {' and '.join(GROUP_METHODS)}")
    return evaluate_groups(inputs, dataset)


def _evaluate_risk(dataset: str, settings: Settings) -> Outcome:
    protocol = settings.evaluation.protocol
    configurations = list_configurations(settings)
    label_folds(open_dataset(dataset, settings))
    parts, keys, notes = {}, {}, current_run().notes()
    for name, configuration in configurations:
        inputs, method = open_dataset(dataset, configuration), configuration.method
        inductive = protocol != "kfold" and METHODS[method].inductive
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
        for fold, part in enumerate(_PROTOCOLS[protocol](inputs)):
            parts[title := f"{method} {name}/{fold}"], keys[title] = part, key | {"fold": fold}
    for title, part in parts.items():
        if reason := skipped(part):
            notes.append(f"skipped {title.rpartition('/')[0].strip()}: {reason}")

    predictions = stage(gather_predictions, parts, keys)
    by_fold = stage(measure_folds, predictions, settings.evaluation.k)
    metrics = stage(summarise_folds, by_fold, KEYS)
    facts = {
        "description": settings.description,
        "task": "risk",
        "protocol": protocol,
        "notes": list(dict.fromkeys(notes)),
    }
    files = {
        "predictions.parquet": fetch(predictions),
        "metrics.csv": fetch(metrics).write_csv(float_precision=6).encode(),
        "metrics_by_fold.csv": fetch(by_fold).write_csv(float_precision=6).encode(),
        "report.html": render_evaluation(fetch(metrics), settings.evaluation.k, facts),
    }
    for title, rows in paper_tables(fetch(metrics)).items():
        current_run().show_table(title, rows)
    return Outcome(facts, files)


def _cross_validate(inputs: Inputs) -> list[Pending]:
    s, folds = inputs.settings, label_folds(inputs)
    views = fit_views(inputs, folds, "nested")
    how = METHODS[s.method].fusion, s.fusion, s.decision, s.seed
    truth = inputs.users(), inputs.tables["labels"]
    return [
        stage(
            predict_fold,
            views,
            folds,
            fold,
            *how,
            *truth,
            name=f"predict_{s.method}_fold_{fold}",
            heavy=True,
        )
        for fold in range(fetch(folds).count)
    ]


def _hold_out_folds(inputs: Inputs) -> list[Pending]:
    folds = label_folds(inputs)
    held = (stage(hold_out_fold, inputs.users(), folds, k) for k in range(fetch(folds).count))
    return [_hold_out(inputs, users) for users in held]


def _split_by_time(inputs: Inputs) -> list[Pending]:
    share, posts = inputs.settings.evaluation.test_share, inputs.tables["posts"]
    held = stage(hold_out_latest, posts, inputs.users(), label_folds(inputs), share)
    kept = stage(cut_later_posts, posts, held)
    tables = ingest(inputs.dataset, inputs.settings, labels=True, posts=kept)
    tables["edges"] = stage(cut_later_edges, tables["edges"], posts, kept, tables["users"])
    return [_hold_out(Inputs(tables, inputs.settings), held)]


def _transfer(inputs: Inputs) -> list[Pending]:
    own = inputs.settings.model_copy(update={"labels": None, "verdicts": None})
    other = open_dataset(str(own.evaluation.test), own)
    return [_test(inputs, other, other.tables["labels"])]


def _hold_out(inputs: Inputs, held: Pending) -> Pending:
    return _test(
        without_users(inputs, held), inputs, stage(keep_users, inputs.tables["labels"], held)
    )


def _test(training: Inputs, test: Inputs, labels: Pending) -> Pending:
    settings = training.settings
    inductive = METHODS[settings.method].inductive
    detection = train(training, label_folds(training), "folds", portable_only=inductive)
    if inductive:
        model = bundle(detection)
        detection = apply(Inputs(test.tables, settings, model), model)
    return stage(
        compare,
        test.users(),
        detection.verdicts,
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
