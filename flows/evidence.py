"""Scores and their evidence:  fused scores ─┬─ flags ─ scores
└─ posts, words, neighbours ─ evidence
"""

import polars as pl

from ..tasks.caching import Future, gather
from ..tasks.fusion.decision import find_disagreements, tabulate_scores
from ..tasks.fusion.evidence import (
    drop_outputs,
    explain_neighbours,
    explain_text,
    tabulate_evidence,
)
from .dataset import Dataset
from .jobs.results import Results
from .training import Detection, Views


def explain_scores(d: Detection) -> Results:
    s, views = d.data.settings, gather(d.views)
    aspects: dict[str, str] = {name: view.aspect for name, view in s.chosen_views().items()}
    split = find_disagreements.submit(views, aspects, d.fused, s.chosen_method().fusion, s.fusion)
    text = _explain_text(d) if "posts" in d.views else None
    neighbours = _explain_neighbours(d) if "R" in aspects.values() else None
    return {
        "scores": tabulate_scores.submit(d.risks(), views, split, s.decision.review_budget),
        "evidence": tabulate_evidence.submit(d.data.users(), d.fused, text, neighbours),
    }


def _explain_text(d: Detection) -> Future[pl.DataFrame]:
    models = drop_outputs.submit(d.views["posts"])

    def explain(p: Dataset) -> Future[pl.DataFrame]:
        folds = d.folds and p.own_rows(d.folds)
        return explain_text.submit(
            p.tables["posts"], p.tokens(), p.post_grams(), models, folds, heavy=p.is_part
        )

    return d.data.by_user(explain)


def _explain_neighbours(d: Detection) -> Future[pl.DataFrame]:
    data = d.data
    own: Views = {
        name: d.views[name] for name in ("words", "profile", "content") if name in d.views
    }
    return explain_neighbours.submit(
        data.users(), data.social_graph(), gather(own), d.fused, d.folds, data.settings.seed
    )
