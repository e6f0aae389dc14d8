"""Doc2Vec, alone or with Node2Vec, under the three classifiers of HURI's section 5.2."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from ...artifacts.data import Tokens, Vectors
from ...artifacts.outcomes import Skip
from ..caching import cached_task, gather
from ..ingest.lookup import positions
from ..inputs.inputs import Inputs
from ..numerics.perceptron import TrainingParams, apply_perceptron, train_perceptron
from ..numerics.scaling import fit_scaler, scale
from ..text.keyed_vectors import NO_GENSIM
from .base import view
from .classifier import Classifier, Unfitted, unfitted

_CLASSIFIERS = {"svm": "an SVM", "forest": "a random forest", "mlp": "a perceptron"}
_EPOCHS = 20
_MOST_FOR_SVM = 10_000


@cached_task
def train_doc2vec(tokens: Tokens, users: pl.Series, size: int, seed: int) -> Vectors:
    """A vector per user, from the distributed bag of words (Le and Mikolov, 2014)."""
    if not find_spec("gensim"):
        raise Skip(NO_GENSIM, f"Doc2Vec is left out: {NO_GENSIM}")
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    words = tokens.words.to_numpy()[tokens.ids]
    spans = zip(
        positions(tokens.authors, users), tokens.offsets[:-1], tokens.offsets[1:], strict=True
    )
    posts = [TaggedDocument(words[a:b].tolist(), [int(user)]) for user, a, b in spans if b > a]
    posts = [posts[at] for at in np.random.default_rng(seed).permutation(len(posts))]
    if len(words) == len(set(words)):
        raise Skip("no word other than a stop word occurs twice")
    model = Doc2Vec(
        posts, dm=0, vector_size=size, min_count=2, epochs=_EPOCHS, workers=1, seed=seed
    )
    values, present = np.zeros((len(users), size), np.float32), np.zeros(len(users), bool)
    present[[post.tags[0] for post in posts]] = True
    values[present] = model.dv.vectors[np.flatnonzero(present)]
    return Vectors(values, present)


class EmbeddingClassifier(Classifier):
    def __init__(self, parts: list[Vectors], classifier: str) -> None:
        self.x = np.hstack([np.where(part.present[:, None], part.values, np.nan) for part in parts])
        self.present, self.classifier = np.any([part.present for part in parts], axis=0), classifier

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.svm import SVC

        scaler = fit_scaler(self.x[rows])
        x, y, seed = scale(scaler, self.x[rows]), labels[rows], int(rng.integers(2**31))
        if self.classifier == "svm":
            sample = rng.permutation(len(y))[:_MOST_FOR_SVM]
            svm = SVC(class_weight="balanced").fit(x[sample], y[sample])
            return scaler, lambda x: expit(svm.decision_function(x))
        if self.classifier == "forest":
            forest = RandomForestClassifier(
                min_samples_leaf=2, class_weight="balanced", random_state=seed
            ).fit(x, y)
            return scaler, lambda x: forest.predict_proba(x)[:, 1]
        network = train_perceptron(
            x, y, [128, 2], "sigmoid", TrainingParams(learning_rate=0.005), rng
        )
        return scaler, lambda x: expit(apply_perceptron(network, x) @ [-1, 1])

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        scaler, classify = model
        return classify(scale(scaler, self.x[rows]))


def _declare(classifier: str, walks: bool) -> None:
    def build(data: Inputs) -> Unfitted:
        size, seed = data.settings.word2vec.size, data.settings.seed
        parts = [train_doc2vec.submit(data.stems(), data.users(), size, seed, heavy=True)]
        parts += [data.social_walks()] if walks else []
        return unfitted(EmbeddingClassifier, gather(parts), classifier)

    build.__name__ = f"doc2vec_{'node2vec_' * walks}{classifier}"
    build.__doc__ = f"Doc2Vec{' and Node2Vec' * walks} vectors under {_CLASSIFIERS[classifier]}."
    view("C", inductive=False)(build)


for walks in (False, True):
    for classifier in _CLASSIFIERS:
        _declare(classifier, walks)
