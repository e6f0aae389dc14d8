"""The main job, and scoring with the model that it saves.

ingest ─┬─ text, profile ─ content views ─┐
        ├─ social graph ─ relation views ─┼─ fusion ─ scores, evidence ─┐
        ├─ spatial graph ─ space views ───┘                             ├─ report
        └─ communities ─ influencers ─ context ─────────────────────────┘
"""

from collections.abc import Mapping
from pathlib import Path

from ..artifacts.hashing import hash_bytes, hash_file
from ..artifacts.model_folder import MODEL_FILE, model_files
from ..artifacts.models import Model
from ..artifacts.outcomes import InputError
from ..tasks.caching import Future
from ..tasks.fusion.model import read_model
from ..tasks.report.card import write_card
from .changes import compare_with_earlier, keep_for_comparison
from .communities import find_communities
from .context import personality_files, personality_graph, rate_context
from .dataset import Dataset, open_dataset
from .evidence import explain_scores
from .influence import find_influencers, follow_risk
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .report import Report, build_report, report_files
from .settings import DEFAULTS, Settings
from .training import apply, bundle, train


@flow
def run(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    """Score everyone, and find communities, influencers and context."""
    data = open_dataset(dataset, settings)
    detection = None if data.tables["labels"].skipped() else train(data, nested=True)
    results = explain_scores(detection) if detection else {}
    model = detection and bundle(detection)

    scores = results.get("scores")
    results |= find_communities(data, scores)
    results |= find_influencers(data) | follow_risk(data, scores)
    results |= rate_context(data, results)
    personality = personality_graph(data, results["influencers"])
    report = build_report(data, results, detection)

    parts: dict[str, Future[object]] = {
        **(detection.views if detection else {"scores": data.tables["labels"]}),
        **{name: results[name] for name in ("communities", "influencers", "criteria")},
    }
    outcome = _deliver(data, parts, results, report)
    outcome.files |= personality_files(personality)
    if detection and model:
        _add_model(outcome, model, report)
        # The run's risks are held out, so a later scoring is compared with the saved model's.
        scoring = apply(detection.data, model)
        kept = keep_for_comparison(scoring, outcome.facts["model"], reported=False)
        outcome.files |= as_files(kept)
    return outcome


@flow
def score(dataset: str, out: str, model: str, settings: Settings = DEFAULTS) -> Outcome:
    """Score everyone with a saved model.

    No label reaches a score. Labels are read only to keep a review budget for other accounts.
    """
    saved, name = read_model.submit(Path(model)), hash_file(Path(model))
    data = open_dataset(dataset, settings, bool(settings.decision.review_budget), saved)
    detection = apply(data, saved)
    results = explain_scores(detection) | keep_for_comparison(detection, name, reported=True)
    results |= compare_with_earlier(results, settings, name)
    report = build_report(data, results, detection)

    outcome = _deliver(data, detection.views, results, report)
    outcome.facts["model"] = name
    return outcome


def _deliver(
    data: Dataset, parts: Mapping[str, Future[object]], results: Results, report: Report
) -> Outcome:
    facts, files = gather_facts(data.path, data.settings, parts), as_files(results)
    if "scores" in results and (reason := results["scores"].skipped()):
        raise InputError("; ".join([reason, *facts["notes"]]))
    trust = report.result()["trust"]
    facts |= {"method": data.settings.method, "held_out": trust["held_out"] if trust else {}}
    return Outcome(facts, files | report_files(data.path, report, files, facts))


def _add_model(outcome: Outcome, model: Future[Model], report: Report) -> None:
    saved, files = model_files(model.result()), outcome.files
    outcome.facts |= {"model": hash_bytes(saved[MODEL_FILE]), "trained": True}
    members = files.get("communities.parquet")
    saved["README.md"] = write_card(
        report.result(), files["scores.parquet"], members, outcome.facts
    )
    files |= {f"model/{name}": content for name, content in saved.items()}
