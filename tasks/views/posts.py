"""The view of single posts: the starter model's log-odds, corrected by each post's n-grams."""

import numpy as np
import polars as pl

from ...artifacts.data import RISKY, UNKNOWN, Grams, PostLabels
from ...artifacts.models import Pooling, TermModel
from ..inputs.inputs import Inputs
from ..label.posts import align_post_labels
from ..starter.posts import to_log_odds
from ..starter.scoring import COLUMNS
from .base import view
from .classifier import Unfitted
from .pooling import MOST_TRAINING_POSTS, Bags, gather_posts
from .terms import TERMS, TermClassifier, TermParams

_NONE = np.empty(0, np.float32)
UNTRAINED = TermModel(_NONE.astype(int), _NONE, _NONE, 1, Pooling(0, 0, 0), np.eye(len(COLUMNS))[0])
"""The model that only repeats the starter."""


class PostClassifier(TermClassifier):
    keeps_fold_models = True

    def __init__(
        self,
        grams: Grams,
        params: TermParams,
        sample_weight: np.ndarray | None,
        scores: pl.DataFrame | None,
        post_labels: PostLabels | None,
    ) -> None:
        super().__init__(grams, params, sample_weight)
        self.starter = None if scores is None else to_log_odds(scores)
        self.post_labels, self.reads_other_labels = post_labels, post_labels is not None

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> TermModel:
        """A labelled post is an example of its own, and is hidden whenever its author's label is.

        An account is an example too, unless its posts' labels already say all that its own does.
        """
        if (given := self.post_labels) is None:
            return super().fit(rows, labels, rng)
        author, users = self.grams.author, len(labels)
        known = (given.label != UNKNOWN) & (given.alone | (labels[author] != UNKNOWN))
        risky, unread = (np.bincount(author, w, users) for w in (given.label == RISKY, ~known))
        rows = rows[np.where(labels == RISKY, risky == 0, unread + risky > 0)[rows]]
        posts = np.sort(rng.permutation(np.flatnonzero(known))[:MOST_TRAINING_POSTS])
        bags, ones = gather_posts(author, rows, rng, self.sample_weight), np.ones_like(posts)
        y = np.append(labels[rows], given.label[posts])
        both = map(
            np.append, (bags.posts, bags.sampled, bags.total), (posts, ones, ones), strict=True
        )
        return self.fit_bags(Bags(*both), y)


@view("C", reads="posts")
def posts(data: Inputs) -> Unfitted:
    """Single posts."""
    given = None if data.model else (data.whole or data).tables.get("post_labels")
    labels = align_post_labels.submit(data.tables["posts"], given).optional() if given else None
    grams, scores = data.post_grams(), data.post_scores().optional()
    return Unfitted(PostClassifier, [grams, TERMS.of(data), data.sample_weight, scores, labels])
