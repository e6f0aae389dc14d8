"""Views of posts as vectors: a linear model scores each post, and the scores are pooled."""

import numpy as np
from scipy.special import expit

from ...artifacts.data import PostVectors
from ...artifacts.models import VectorModel
from ..inputs.inputs import Inputs, model_source
from ..numerics.scaling import fit_scaler, scale, weigh_scaled
from ..text.encoder import encode_posts
from ..text.user_vectors import sum_post_vectors
from .base import view
from .classifier import Classifier, Unfitted, unfitted
from .pooling import fit_pooled, gather_posts, pool_posts, score_posts

# The prior variance of a post's log-odds, shared out over the dimensions.
_PRIOR_VARIANCE = 2.0
_BLOCK = 4096


class VectorClassifier(Classifier):
    reads_other_labels = False

    def __init__(self, posts: PostVectors, sample_weight: np.ndarray | None = None) -> None:
        self.posts, self.sample_weight = posts, sample_weight
        self.present = np.bincount(posts.author, minlength=posts.users) > 0

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> VectorModel:
        bags = gather_posts(self.posts.author, rows, rng, self.sample_weight)
        scaler = fit_scaler(x := self.posts.take(bags.posts))
        x, size, length = scale(scaler, x), x.shape[1], self.posts.length[bags.posts]
        fitted = fit_pooled(
            x.dot, x.T.dot, size, length, bags, labels[rows], _PRIOR_VARIANCE / size
        )
        return VectorModel(scaler, *fitted[:2])

    def predict(self, model: VectorModel, rows: np.ndarray) -> np.ndarray:
        bags = gather_posts(self.posts.author, rows)
        blocks = map(self.posts.take, np.split(bags.posts, range(_BLOCK, len(bags.posts), _BLOCK)))
        scores = np.concatenate([weigh_scaled(model.scaler, x, model.weights) for x in blocks])
        z = score_posts(scores, self.posts.length[bags.posts], model.pooling)
        return expit(pool_posts(z, bags, model.pooling.volume)[0])


@view("C", reads="posts")
def vectors(data: Inputs) -> Unfitted:
    """Topics of their posts."""
    posts = sum_post_vectors.submit(
        data.stems(), data.word_vectors(), data.users(), heavy=data.is_part
    )
    return unfitted(VectorClassifier, posts, data.sample_weight)


@view("C")
def meaning(data: Inputs) -> Unfitted:
    """Meaning of their posts."""
    params = data.settings.encoder
    source = model_source(params.model)
    posts = data.by_user(
        lambda p: encode_posts.submit(p.tables["posts"], p.users(), source, params, heavy=True)
    )
    return unfitted(VectorClassifier, posts)
