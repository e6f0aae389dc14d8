"""The report:  scores, evidence, communities, influence, context ─ one page."""

from dataclasses import replace
from typing import Any

from riskweave.flows.engine.jobs import fingerprint
from riskweave.flows.engine.stages import Pending, current_run, fetch, stage
from riskweave.flows.inputs import Inputs
from riskweave.flows.results import Results
from riskweave.flows.training import Detection, fit_views
from riskweave.tasks.detect.decision import find_thresholds
from riskweave.tasks.evaluate.trust import measure_curves
from riskweave.tasks.report.accounts import list_accounts
from riskweave.tasks.report.exports import write_safe_csv
from riskweave.tasks.report.overview import gather_report
from riskweave.tasks.report.page import render_report
from riskweave.tasks.report.pictures import count_places, draw_network

_BASELINES = ["post_count", "words", "profile", "peers"]


def _measure_trust(d: Detection, folds: Pending) -> Pending:
    """Held-out curves, beside those of simple methods on the same folds."""
    settings = d.inputs.settings.model_copy(
        update={"aspects": "CRS", "views": [n for n in _BASELINES if n not in d.views]}
    )
    others = fit_views(replace(d.inputs, settings=settings, learned={}), folds, "folds")
    return stage(
        measure_curves, d.verdicts, folds, {name: (d.views | others)[name] for name in _BASELINES}
    )


def wire_report(i: Inputs, results: Results, detection: Detection | None) -> Pending:
    def only(names: str) -> Results:
        return {
            name: table for name, table in (results | i.tables).items() if name in names.split()
        }

    about = only("scores communities influencers reach")
    parts = only("community_summary influencers convergence reviews changes drift")
    parts |= only("criteria criteria_over_time")
    if detection:
        budget = i.settings.decision.review_budget
        parts["thresholds"] = stage(find_thresholds, detection.risks(), budget)
        parts |= {"trust": _measure_trust(detection, detection.folds)} if detection.folds else {}
    parts["accounts"] = stage(
        list_accounts,
        i.users(),
        about | only("evidence criteria criteria_posts reviews changes posts"),
        i.settings.seed,
    )
    if "communities" in results:
        parts["network"] = stage(
            draw_network,
            i.users(),
            i.social_graph(),
            about | only("community_summary"),
            i.settings.seed,
        )
    parts["map"] = stage(count_places, i.places())
    return stage(
        gather_report, i.users(), only("posts edges interactions"), results.get("scores"), parts
    )


def report_files(
    dataset: str, report: Pending, files: dict[str, Any], facts: dict[str, Any]
) -> dict[str, bytes]:
    content, run = fetch(report), current_run()
    page = {"report.html": render_report(content, facts, fingerprint(dataset.encode())[:16])}
    if (scores := files.get("scores.parquet")) is None:
        return page
    counts = {"scored": len(scores), "flagged": (scores["label"] == "risky").sum()}
    if (changes := files.get("changes.parquet")) is not None:
        counts["newly flagged"] = changes["newly_flagged"].sum()
    # Counts only: no id or post goes into Prefect's database.
    run.show_table("Accounts", [{"accounts": k, "count": f"{n:,}"} for k, n in counts.items()])
    run.show_table(
        "Held-out metrics",
        [
            {"figure": name.replace("_", " "), "value": f"{v:.3f}"}
            for name, v in facts["held_out"].items()
        ],
    )
    return page | {"scores.csv": write_safe_csv(scores)}
