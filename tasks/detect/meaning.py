"""A linear view of posts as vectors, pooled per user."""

import numpy as np
from scipy.special import expit

from riskweave.artifacts.data import PostVectors
from riskweave.artifacts.models import MeaningModel
from riskweave.tasks.detect.pooling import fit_pooled, gather_posts, pool_posts, score_posts
from riskweave.tasks.detect.scaling import fit_scaler, scale
from riskweave.tasks.detect.view import View

# The prior variance of a post's log-odds, shared out over the dimensions.
_FREEDOM = 2.0
_BLOCK = 50_000


class MeaningView(View):
    def __init__(self, posts: PostVectors, stands_for: np.ndarray | None = None) -> None:
        self.posts, self.stands_for = posts, stands_for
        self.present = np.bincount(posts.author, minlength=posts.users) > 0

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> MeaningModel:
        bags = gather_posts(self.posts.author, rows, rng, self.stands_for)
        scaler = fit_scaler(x := self.posts.take(bags.posts))
        x, size, length = scale(scaler, x), x.shape[1], self.posts.length[bags.posts]
        fitted = fit_pooled(x.dot, x.T.dot, size, length, bags, labels[rows], _FREEDOM / size)
        return MeaningModel(scaler, *fitted)

    def predict(self, model: MeaningModel, rows: np.ndarray) -> np.ndarray:
        bags = gather_posts(self.posts.author, rows)
        blocks = map(self.posts.take, np.split(bags.posts, range(_BLOCK, len(bags.posts), _BLOCK)))
        scores = np.concatenate([scale(model.scaler, x) @ model.weights for x in blocks])
        z = score_posts(scores, self.posts.length[bags.posts], model.pooling)
        return expit(pool_posts(z, bags, model.pooling.volume)[0])
