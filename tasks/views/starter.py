"""The view that needs no labels: the starter model's post scores, pooled per user.

A user's odds are the 1.5-norm of their posts' odds, which lies between their sum and their
maximum. The worst posts decide, and harmless ones add little.
"""

import numpy as np
import polars as pl
from scipy.special import expit

from ...artifacts.data import Folds, Scan, ViewScores
from ...artifacts.models import Model
from ..caching import Future, cached_task
from ..ingest.lookup import positions
from ..inputs.inputs import Inputs
from ..starter.posts import to_log_odds
from .base import VIEWS, View
from .cross_fitting import load_view
from .pooling import gather_posts, pool_posts

_POWER = 1.5
# No number of other posts excuses a plainly harmful one, so only this many of them are counted.
_PLAINLY_HARMFUL, _MOST_COUNTED = 0.9, 10


class Starter(View):
    def fit(self, data: Inputs, folds: Future[Folds], nested: bool) -> Future[ViewScores]:
        scores = score_accounts(data)
        return repeat_for_folds.submit(scores, folds) if nested else scores

    def apply(self, data: Inputs, model: Future[Model]) -> Future[ViewScores]:
        kept = load_view.submit(model, self.name, name="load_starter_view")
        return kept if kept.skipped() else score_accounts(data)


VIEWS["starter"] = Starter("starter", "C", "The starter model")


def score_accounts(data: Inputs) -> Future[ViewScores]:
    return pool_post_scores.submit(data.tables["posts"], data.post_scores(), data.users())


@cached_task
def pool_post_scores(posts: Scan, scores: Scan, users: pl.Series) -> ViewScores:
    """Outputs: score, its log-odds, the log of the number of posts. There is nothing to learn."""
    author = positions(posts.lazy().select("user_id").collect().to_series(), users)
    bags = gather_posts(author, rows := np.flatnonzero(np.bincount(author)))
    risks = scores.lazy().select("risk", "repetition").collect()
    log_odds = pool_posts(_POWER * to_log_odds(risks, categories=False)[:, 0], bags, 0)[0] / _POWER
    plain = np.bincount(bags.owner, risks["risk"].to_numpy() >= _PLAINLY_HARMFUL) > 0
    counted = np.where(plain, np.minimum(bags.total, _MOST_COUNTED), bags.total)
    outputs = np.full((len(users), 3), np.nan, np.float32)
    outputs[rows] = np.column_stack([expit(log_odds), log_odds, np.log(counted)])
    return ViewScores(True, outputs)


@cached_task
def repeat_for_folds(scores: ViewScores, folds: Folds) -> ViewScores:
    """Scores that owe nothing to any label are out of every fold."""
    return ViewScores(scores.model, scores.outputs, np.tile(scores.outputs, (folds.count, 1, 1)))
