"""Baselines that read text, built from stock scikit-learn parts."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import Vectors
from ..caching import cached_task
from ..ingest.lookup import positions
from ..inputs.inputs import Inputs
from ..numerics.matrices import (
    binary,
    count_pairs,
    drop_empty_columns,
    membership,
    reciprocal,
    scale_rows,
)
from ..text.grams import HASHES
from .base import view
from .classifier import Classifier, Unfitted, unfitted

_ANALYSERS = ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 5)})


class PostCountClassifier(Classifier):
    """The more posts, the riskier."""

    def __init__(self, activity: Vectors) -> None:
        self.volume = np.nan_to_num(activity.values[:, 0])
        self.present = np.ones(len(self.volume), bool)

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> float:
        return float(self.volume[rows].mean())

    def predict(self, model: float, rows: np.ndarray) -> np.ndarray:
        return expit((self.volume[rows] - model) / 2)


@cached_task
def count_ngrams(posts: pl.DataFrame, users: pl.Series) -> list[sparse.csr_array]:
    """Users x hashed word 1-2-grams, and users x hashed character 2-5-grams."""
    from sklearn.feature_extraction.text import HashingVectorizer

    joining = membership(positions(posts["user_id"], users), len(users))
    options = {"n_features": HASHES, "alternate_sign": False, "norm": None, "dtype": np.float32}
    counters = (HashingVectorizer(**analyser, **options) for analyser in _ANALYSERS)
    return [sparse.csr_array(joining @ counter.transform(posts["text"])) for counter in counters]


class TfidfClassifier(Classifier):
    """Word and character TF-IDF with class-weighted logistic regression."""

    def __init__(self, counts: list[sparse.csr_array]) -> None:
        self.counts, self.present = counts, np.diff(counts[1].indptr) > 0

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        from sklearn.linear_model import LogisticRegression

        users = [np.bincount(counts[rows].indices) for counts in self.counts]
        columns = [np.flatnonzero(count > 1) for count in users]
        if not sum(map(len, columns)):
            return None
        idf = [
            np.log((1 + len(rows)) / (1 + u[c])) + 1 for u, c in zip(users, columns, strict=True)
        ]
        model: dict[str, Any] = {"columns": columns, "idf": idf}
        fitted = LogisticRegression(alpha=0.25, class_weight="balanced", solver="newton-cg")
        fitted.fit(self._weigh(model, rows), labels[rows])
        return model | {"weights": fitted.coef_[0], "bias": fitted.intercept_[0]}

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        return expit(self._weigh(model, rows) @ model["weights"] + model["bias"])

    def _weigh(self, model: Any, rows: np.ndarray) -> sparse.csr_array:
        blocks = []
        for counts, columns, idf in zip(self.counts, model["columns"], model["idf"], strict=True):
            x = counts[rows][:, columns]
            x.data = (1 + np.log(x.data)) * idf[x.indices]
            blocks.append(scale_rows(x, reciprocal(np.sqrt(x.power(2).sum(axis=1)))))
        return sparse.hstack(blocks, format="csr")


class RelationalBayes(Classifier):
    """Naive Bayes over a user's words and over their neighbours' words, in MrSBC's place."""

    def __init__(self, counts: list[sparse.csr_array], ties: sparse.csr_array | None) -> None:
        own = binary(counts[0])
        self.hashes, self.own = drop_empty_columns(own)
        self.steps = [sparse.eye_array(own.shape[0], format="csr")]
        if ties is not None:
            self.steps.append(scale_rows(ties, reciprocal(np.diff(ties.indptr))))
        self.present = np.sum([step @ np.diff(own.indptr) for step in self.steps], axis=0) > 0

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Any:
        classes = count_pairs(labels[rows], rows, (2, len(labels)))
        ratios = []
        for step in self.steps:
            counts = (classes @ step @ self.own).toarray()
            seen = counts.sum(axis=0) > 0
            likelihood = (counts + 1) / np.maximum(
                (counts + 1)[:, seen].sum(axis=1, keepdims=True), 1
            )
            ratios.append(np.log(likelihood[1] / likelihood[0]) * seen)
        return {"hashes": self.hashes, "ratios": ratios}

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        log_odds = np.zeros(len(rows))
        for step, ratio in zip(self.steps, model["ratios"], strict=False):
            weights = np.zeros(HASHES)
            weights[model["hashes"]] = ratio
            log_odds += step[rows] @ (self.own @ weights[self.hashes])
        return expit(np.arcsinh(log_odds))  # keeps the order, which 0 and 1 would lose


@view("C")
def post_count(data: Inputs) -> Unfitted:
    """Number of posts."""
    return unfitted(PostCountClassifier, data.activity())


@view("C")
def tfidf(data: Inputs) -> Unfitted:
    """Word and character TF-IDF with logistic regression."""
    counts = count_ngrams.submit(data.tables["posts"], data.users(), heavy=True)
    return unfitted(TfidfClassifier, counts)


@view("C")
def naive_bayes(data: Inputs) -> Unfitted:
    """Naive Bayes on their own and their neighbours' words."""
    counts = count_ngrams.submit(data.tables["posts"], data.users(), heavy=True)
    return unfitted(RelationalBayes, counts, data.ties().optional())
