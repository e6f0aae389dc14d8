"""The report:  scores, evidence, communities, influence, context ─ one page."""

import json
from dataclasses import replace
from typing import Any

from ..artifacts.data import Folds
from ..artifacts.hashing import hash_bytes
from ..tasks.caching import Future, current_run, gather
from ..tasks.evaluate.trust import measure_curves
from ..tasks.fusion.decision import find_thresholds
from ..tasks.label.folds import FEWEST_FOLDS
from ..tasks.report.accounts import list_accounts
from ..tasks.report.card import BASELINES
from ..tasks.report.exports import stream_safe_csv
from ..tasks.report.overview import gather_report
from ..tasks.report.page import describe_page, render_report
from ..tasks.report.pictures import count_places, draw_network
from ..tasks.report.rings import show_rings
from ..tasks.views.catalog import VIEWS
from .dataset import Dataset
from .jobs.outputs import OVERVIEW
from .jobs.results import Results
from .training import Detection, fit_views

Report = Future[dict[str, Any]]


def build_report(data: Dataset, results: Results, detection: Detection | None) -> Report:
    def only(names: str) -> Results:
        return {n: table for n, table in (results | data.tables).items() if n in names.split()}

    s, users = data.settings, data.users()
    about = only("scores communities influencers reach")
    parts: dict[str, Future[Any]] = {
        **only("community_summary influencers convergence reviews changes gone drift"),
        **only("communities criteria criteria_over_time"),
    }
    if detection:
        parts["thresholds"] = find_thresholds.submit(detection.risks(), s.decision.review_budget)
    if detection and detection.known and min(detection.known.result().sizes) >= FEWEST_FOLDS:
        parts["trust"] = _compare_with_baselines(detection, detection.known)
    if "communities" in results:
        drawn = about | only("community_summary")
        parts["network"] = draw_network.submit(users, data.ties(), gather(drawn), s.seed)
    shown = about | only(
        "evidence criteria criteria_posts reviews changes posts users rings community_summary"
    )
    parts["accounts"] = list_accounts.submit(users, gather(shown), parts.get("network"), s.seed)
    if "rings" in results:
        parts["rings"] = show_rings.submit(gather(only("rings ring_posts ring_summary users")))
    parts["map"] = count_places.submit(data.places())
    views = {name: view.description for name, view in s.chosen_views().items()}
    tables = only("posts edges interactions")
    return gather_report.submit(users, gather(tables), results.get("scores"), gather(parts), views)


def _compare_with_baselines(d: Detection, folds: Future[Folds]) -> Future[dict[str, Any]]:
    """Held-out curves, beside those of simple methods on the same folds."""
    lacking = [VIEWS[name] for name in BASELINES if name not in d.views]
    views = d.views | fit_views(replace(d.data, learned={}), lacking, folds, nested=False)
    return measure_curves.submit(d.fused, folds, gather({name: views[name] for name in BASELINES}))


def report_files(
    dataset: str, report: Report, files: dict[str, Any], facts: dict[str, Any]
) -> dict[str, Any]:
    content, run = report.result(), current_run()
    about = describe_page(content, facts)
    page = {
        "report.html": render_report(about, content["accounts"], hash_bytes(dataset.encode())[:16]),
        OVERVIEW: json.dumps(about).encode(),
    }
    if "scores.parquet" not in files:
        return page
    scores = files["scores.parquet"].result()
    counts = {"scored": len(scores), "flagged": (scores["label"] == "risky").sum()}
    if changes := files.get("changes.parquet"):
        counts["newly flagged"] = changes.result()["newly_flagged"].sum()
    # Counts only: no id or post goes into Prefect's database.
    run.show_table("Accounts", [{"accounts": k, "count": f"{n:,}"} for k, n in counts.items()])
    run.show_table(
        "Held-out metrics",
        [
            {"figure": name.replace("_", " "), "value": f"{v:.3f}"}
            for name, v in facts["held_out"].items()
        ],
    )
    return page | {"scores.csv": stream_safe_csv(scores)}
