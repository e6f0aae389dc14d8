"""The main job, and scoring with the model that it saves.

ingest ─┬─ starter model ─ post scores ───┐
        ├─ text, profile ─ content views ─┤
        ├─ social graph ─ relation views ─┼─ fusion ─ scores, evidence ─┐
        ├─ spatial graph ─ space views ───┘                             ├─ report
        ├─ coordination ─ rings ────────────────────────────────────────┤
        └─ communities ─ influencers ─ context ─────────────────────────┘
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..artifacts.hashing import hash_bytes, hash_file
from ..artifacts.model_folder import MODEL_FILE, model_files
from ..artifacts.models import Model
from ..artifacts.outcomes import InputError
from ..tasks.caching import Future
from ..tasks.evaluate.basis import (
    add_caveat,
    describe_basis,
    describe_saved_model,
    describe_starter,
)
from ..tasks.fusion.additive import STARTER
from ..tasks.fusion.model import read_model
from ..tasks.report.card import write_card
from .changes import compare_with_earlier, keep_for_comparison
from .communities import find_communities
from .context import personality_files, personality_graph, rate_context
from .coordination import find_coordination
from .dataset import Dataset, as_series, open_dataset
from .evidence import explain_scores
from .influence import find_influencers, follow_risk
from .ingest import find_fault_in_labels
from .jobs.decorator import flow
from .jobs.overrides import change_settings
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .post_scores import score_each_post
from .report import Report, build_report, report_files
from .settings import DEFAULTS, Settings
from .training import Detection, apply, bundle, can_start, train


@flow
def run(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    """Score everyone, and find communities, influencers and context."""
    data = open_dataset(dataset, settings)
    results = {"post_scores": score_each_post(data)}
    trainable = can_start(data) or not data.tables["labels"].skipped()
    detection = train(data, nested=True) if trainable else None
    results |= explain_scores(detection) if detection else {}
    model = detection and bundle(detection)

    scores = results.get("scores")
    results |= find_coordination(data) | find_communities(data, scores)
    results |= find_influencers(data) | follow_risk(data, scores)
    results |= rate_context(data, results)
    personality = personality_graph(data, results["influencers"])
    report = build_report(data, results, detection)

    parts: dict[str, Future[object]] = {
        "post scores": results["post_scores"],
        **(detection.views if detection else {"scores": data.tables["labels"]}),
        **{name: results[name] for name in ("rings", "communities", "influencers", "criteria")},
    }
    outcome = _deliver(data, parts, results, report, _describe_basis(detection, report))
    outcome.files |= personality_files(personality)
    if detection and model:
        _add_model(outcome, model, report)
        # The run's risks are held out, so a later scoring is compared with the saved model's.
        scoring = apply(detection.data, model)
        untrained = detection.known and not any(detection.known.result().sizes)
        name = "starter" if untrained else outcome.facts["model"]
        kept = keep_for_comparison(scoring, name, reported=False)
        outcome.files |= as_files(kept)
    return outcome


@flow
def score(
    dataset: str, out: str, model: str | None = None, settings: Settings = DEFAULTS
) -> Outcome:
    """Score everyone with a saved model, or with the starter model alone.

    No label reaches a score. Labels are only shown, and keep a review budget for other accounts.
    """
    if model:
        saved, name = read_model.submit(Path(model)), hash_file(Path(model))
    else:
        settings = change_settings(settings, {"method": "weave", "views": [], "aspects": "CRS"})
        saved = _untrained_model(as_series(open_dataset(dataset, settings, labels=False)))
        name = "starter"
    unreadable = "" if settings.decision.review_budget else find_fault_in_labels(dataset, settings)
    data = as_series(open_dataset(dataset, settings, not unreadable, saved))
    post_scores, detection = score_each_post(data), apply(data, saved)
    results = explain_scores(detection) | keep_for_comparison(detection, name, reported=True)
    results |= compare_with_earlier(results, settings, name) | {"post_scores": post_scores}
    report = build_report(data, results, detection)

    basis = describe_saved_model(saved.result()) if model else describe_starter(settings.starter)
    outcome = _deliver(data, detection.views, results, report, basis)
    outcome.facts["model"] = name
    outcome.facts["notes"] += [f"the report shows no labels: {unreadable}"] * bool(unreadable)
    return outcome


def _untrained_model(data: Dataset) -> Future[Model]:
    if not can_start(data):
        why = data.why_no_text() or "the starter model is turned off"
        raise InputError(f"{why}, so scoring needs a trained model: give one with --model")
    return bundle(train(data, nested=False))


def _describe_basis(detection: Detection | None, report: Report) -> str:
    if not detection or not detection.known or detection.fused.skipped():
        return ""
    starter = detection.data.settings.starter if can_start(detection.data) else None
    return describe_basis(detection.known.result(), report.result()["trust"], starter)


def _deliver(
    data: Dataset, parts: Mapping[str, Future[object]], results: Results, report: Report, basis: str
) -> Outcome:
    facts, files = gather_facts(data.path, data.settings, parts), as_files(results)
    if "scores" in results and (reason := results["scores"].skipped()):
        raise InputError("; ".join([reason, *facts["notes"]]))
    trust = report.result()["trust"]
    facts |= {"method": data.settings.method, "held_out": trust["held_out"] if trust else {}}
    facts["basis"] = add_caveat(basis, facts["notes"] if trust else [])
    return Outcome(facts, files | report_files(data.path, report, files, facts))


def _add_model(outcome: Outcome, model: Future[Model], report: Report) -> None:
    described = replace(model.result(), basis=outcome.facts["basis"])
    saved, files = model_files(described), outcome.files
    scores = files["scores.parquet"].result()
    learned = described.views.keys() - {STARTER} or described.learned.keys() - {STARTER}
    trained = bool(learned) or scores["known_label"].count() > 0
    outcome.facts |= {"model": hash_bytes(saved[MODEL_FILE]), "trained": trained}
    members = files.get("communities.parquet")
    saved["README.md"] = write_card(
        report.result(), scores, members and members.result(), outcome.facts
    )
    files |= {f"model/{name}": content for name, content in saved.items()}
