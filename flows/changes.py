"""Comparing scorings:  risks ─ baseline, profile ─ changes, drift since an earlier folder's."""

from pathlib import Path

import polars as pl

from ..artifacts.outcomes import InputError
from ..artifacts.run_record import read_record
from ..tasks.caching import Future, gather
from ..tasks.fusion.changes import (
    list_changes,
    list_gone,
    make_baseline,
    measure_drift,
    profile_inputs,
    read_baseline,
    read_old_scores,
    read_profile,
    summarise_changes,
)
from ..tasks.fusion.decision import decide
from .jobs.results import Results
from .settings import Settings
from .training import Detection


def keep_for_comparison(scoring: Detection, model: str, reported: bool) -> Results:
    """The tables that a later scoring compares with. A run's own `scoring` is not `reported`."""
    data, risks = scoring.data, scoring.risks()
    kept = decide.submit(risks, data.settings.decision.review_budget) if reported else risks
    tables = {name: data.tables[name] for name in ("posts", "edges", "features")}
    return {
        "baseline": make_baseline.submit(kept, model),
        "profile": profile_inputs.submit(gather(tables), risks),
    }


def compare_with_earlier(results: Results, settings: Settings, model: str) -> Results:
    """The changes and the drift since the folder that `settings.since` names, if any."""
    if not settings.since:
        return {}
    folder = Path(settings.since)
    earlier = _earlier(folder, settings)
    compared = {
        "changes": list_changes.submit(results["scores"], earlier),
        "gone": list_gone.submit(results["scores"], earlier),
    }
    summarise_changes.submit(compared["changes"], compared["gone"], earlier, model)
    if (profile := folder / "profile.parquet").is_file():
        compared["drift"] = measure_drift.submit(results["profile"], read_profile.submit(profile))
    return compared


def _earlier(folder: Path, settings: Settings) -> Future[pl.DataFrame]:
    earlier = read_record(folder).get("parameters", {}).get("settings", {}).get("data", {})
    if earlier.get("pseudonymise", settings.data.pseudonymise) != settings.data.pseudonymise:
        raise InputError(
            f"only one of {folder} and this scoring has pseudonyms, so no account would match: "
            "pass --pseudonymise to both or to neither"
        )
    if (baseline := folder / "baseline.parquet").is_file():
        return read_baseline.submit(baseline, settings.decision)
    if (scores := folder / "scores.parquet").is_file():
        return read_old_scores.submit(scores, read_record(folder).get("model"))
    raise InputError(
        f"{folder} holds no scores to compare with: if they are gone, as after `riskweave forget`, "
        "score once without --since"
    )
