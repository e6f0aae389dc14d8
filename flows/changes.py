"""Comparing scorings:  risks ─ baseline, profile ─ changes, drift since an earlier folder's."""

from pathlib import Path

from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.run_record import read_record
from riskweave.flows.engine.stages import Pending, stage
from riskweave.flows.results import Results
from riskweave.flows.settings import Settings
from riskweave.flows.training import Detection
from riskweave.tasks.detect.changes import (
    list_changes,
    make_baseline,
    measure_drift,
    profile_inputs,
    read_baseline,
    read_old_scores,
    read_profile,
)
from riskweave.tasks.detect.decision import decide


def keep_for_comparison(scoring: Detection, model: str, reported: bool) -> Results:
    """The tables that a later scoring compares with. A run's own `scoring` is not `reported`."""
    i, risks = scoring.inputs, scoring.risks()
    kept = stage(decide, risks, i.settings.decision.review_budget) if reported else risks
    tables = {name: i.tables[name] for name in ("posts", "edges", "features")}
    return {
        "baseline": stage(make_baseline, kept, model),
        "profile": stage(profile_inputs, tables, risks),
    }


def compare_with_earlier(results: Results, settings: Settings, model: str) -> Results:
    """The changes and the drift since the folder that `settings.since` names, if any."""
    if not settings.since:
        return {}
    folder = Path(settings.since)
    compared = {
        "changes": stage(list_changes, results["scores"], _earlier(folder, settings), model)
    }
    if (profile := folder / "profile.parquet").is_file():
        compared["drift"] = stage(measure_drift, results["profile"], stage(read_profile, profile))
    return compared


def _earlier(folder: Path, settings: Settings) -> Pending:
    if (baseline := folder / "baseline.parquet").is_file():
        return stage(read_baseline, baseline, settings.decision)
    if (scores := folder / "scores.parquet").is_file():
        return stage(read_old_scores, scores, read_record(folder).get("model"))
    raise InputError(f"{folder} holds no scores to compare with")
