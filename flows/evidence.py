"""Scores and their evidence.

fused scores ─┬─ flags ─ scores
              └─ posts, words, neighbours ─ evidence
"""

import polars as pl

from ..tasks.caching import Future, gather
from ..tasks.fusion.decision import find_disagreements, tabulate_scores
from ..tasks.fusion.evidence import tabulate_evidence
from ..tasks.fusion.neighbour_evidence import explain_neighbours
from ..tasks.fusion.text_evidence import drop_outputs, explain_text
from ..tasks.starter.posts import weigh_words
from .dataset import Dataset
from .jobs.results import Results
from .training import Detection, Views


def explain_scores(d: Detection) -> Results:
    s, views = d.data.settings, gather(d.views)
    aspects: dict[str, str] = {name: s.chosen_views()[name].aspect for name in d.views}
    split = find_disagreements.submit(views, aspects, d.fused, s.chosen_method().fusion, s.fusion)
    text = _explain_text(d) if d.views.keys() & {"posts", "starter"} else None
    neighbours = _explain_neighbours(d) if "R" in aspects.values() else None
    return {
        "scores": tabulate_scores.submit(d.risks(), views, split, s.decision.review_budget),
        "evidence": tabulate_evidence.submit(d.data.users(), d.fused, text, neighbours),
    }


def _explain_text(d: Detection) -> Future[pl.DataFrame]:
    models = drop_outputs.submit(d.views["posts"]) if "posts" in d.views else None

    def explain(p: Dataset) -> Future[pl.DataFrame]:
        text = p.tables["posts"], p.tokens(), p.post_grams()
        starter = p.post_scores(), weigh_words.submit(p.tokens(), *p.starter())
        folds = d.folds and p.own_rows(d.folds)
        return explain_text.submit(*text, *starter, models, folds, p.settings.text, heavy=p.is_part)

    return d.data.by_user(explain)


def _explain_neighbours(d: Detection) -> Future[pl.DataFrame]:
    data = d.data
    own: Views = {
        name: d.views[name] for name in ("words", "profile", "content") if name in d.views
    }
    return explain_neighbours.submit(
        data.users(), data.ties(), gather(own), d.fused, d.known, data.settings.seed
    )
