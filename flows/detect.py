"""The main job, and scoring with the model that it saves.

ingest ─┬─ text, profile ─ content views ─┐
        ├─ social graph ─ relation views ─┼─ fusion ─ scores, evidence ─┐
        ├─ spatial graph ─ space views ───┘                             ├─ report
        └─ communities ─ influencers ─ context ─────────────────────────┘
"""

from pathlib import Path

from riskweave.artifacts.files import hash_file
from riskweave.artifacts.model_folder import MODEL_FILE, model_files, read_model
from riskweave.artifacts.outcomes import InputError
from riskweave.flows.changes import compare_with_earlier, keep_for_comparison
from riskweave.flows.communities import find_communities
from riskweave.flows.context import personality_files, personality_graph, rate_context
from riskweave.flows.engine.jobs import Outcome, fingerprint
from riskweave.flows.engine.stages import Pending, fetch, skipped, stage
from riskweave.flows.influence import find_influencers, follow_risk
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.methods import METHODS, views_of
from riskweave.flows.report import report_files, wire_report
from riskweave.flows.results import Results, as_files, gather_facts
from riskweave.flows.settings import Settings
from riskweave.flows.training import Detection, apply, bundle, label_folds, train
from riskweave.tasks.detect.decision import find_disagreements, tabulate_scores
from riskweave.tasks.detect.evidence import (
    drop_outputs,
    explain_neighbours,
    explain_text,
    tabulate_evidence,
)
from riskweave.tasks.report.card import write_card


def run(dataset: str, out: str, settings: Settings) -> Outcome:
    """Without labels there are no scores, and all else runs."""
    i = open_dataset(dataset, settings)
    detection = None if skipped(i.tables["labels"]) else train(i, label_folds(i), "nested")
    results = _judge(detection) if detection else {}
    model = detection and bundle(detection)

    scores = results.get("scores")
    results |= find_communities(i, scores)
    results |= find_influencers(i) | follow_risk(i, scores)
    results |= rate_context(i, results)
    personality = personality_graph(i, results["influencers"])
    report = wire_report(i, results, detection)

    parts = detection.views if detection else {"scores": i.tables["labels"]}
    parts = parts | {name: results[name] for name in ("communities", "influencers", "criteria")}
    outcome = _deliver(dataset, settings, parts, results, report)
    outcome.files |= personality_files(personality)
    if detection and model:
        _add_model(outcome, model, report)
        # The run's risks are held out, so a later scoring is compared with the saved model's.
        scoring = apply(detection.inputs, model)
        kept = keep_for_comparison(scoring, outcome.facts["model"], reported=False)
        outcome.files |= as_files(kept)
    return outcome


def score(dataset: str, out: str, settings: Settings, model: str) -> Outcome:
    """No label reaches a score. Labels are read only to keep a review budget for other accounts."""
    saved, name = stage(read_model, Path(model)), hash_file(Path(model))
    i = open_dataset(dataset, settings, labels=bool(settings.decision.review_budget), model=saved)
    detection = apply(i, saved)
    results = _judge(detection) | keep_for_comparison(detection, name, reported=True)
    results |= compare_with_earlier(results, settings, name)
    report = wire_report(i, results, detection)

    outcome = _deliver(dataset, settings, detection.views, results, report)
    outcome.facts["model"] = name
    return outcome


def _deliver(
    dataset: str, settings: Settings, parts: Results, results: Results, report: Pending
) -> Outcome:
    facts, files = gather_facts(dataset, settings, parts), as_files(results)
    if "scores" in results and (reason := skipped(results["scores"])):
        raise InputError("; ".join([reason, *facts["notes"]]))
    trust = fetch(report)["trust"]
    facts |= {"method": settings.method, "held_out": trust["held_out"] if trust else {}}
    return Outcome(facts, files | report_files(dataset, report, files, facts))


def _add_model(outcome: Outcome, model: Pending, report: Pending) -> None:
    saved, files = model_files(fetch(model)), outcome.files
    outcome.facts |= {"model": fingerprint(saved[MODEL_FILE]), "trained": True}
    members = files.get("communities.parquet")
    saved["README.md"] = write_card(fetch(report), files["scores.parquet"], members, outcome.facts)
    files |= {f"model/{name}": content for name, content in saved.items()}


def _judge(d: Detection) -> Results:
    s = d.inputs.settings
    kind, aspects = METHODS[s.method].fusion, views_of(s)
    split = stage(find_disagreements, d.views, aspects, d.verdicts, kind, s.fusion)
    scores = stage(tabulate_scores, d.risks(), d.views, split, s.decision.review_budget)
    return {"scores": scores, "evidence": _evidence(d)}


def _evidence(d: Detection) -> Pending:
    i, text, neighbours = d.inputs, None, None
    if "posts" in d.views:
        models = stage(drop_outputs, d.views["posts"])

        def arguments(p: Inputs) -> list[Pending | None]:
            folds = d.folds and p.own_rows(d.folds)
            return [p.tables["posts"], p.tokens(), p.post_grams(), models, folds]

        text = i.by_user(explain_text, arguments)
    if "R" in views_of(i.settings).values():
        own = {name: d.views[name] for name in ("words", "profile", "content") if name in d.views}
        neighbours = stage(
            explain_neighbours,
            i.users(),
            i.social_graph(),
            own,
            d.verdicts,
            d.folds,
            i.settings.seed,
        )
    return stage(tabulate_evidence, i.users(), d.verdicts, text, neighbours)
