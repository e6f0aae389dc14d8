"""Views of n-grams and of objects: a linear model scores each post, and the scores are pooled.

Features are TF-IDF, scaled by their naive Bayes log-count ratio (Wang and Manning, 2012).
"""

from typing import Any

import numpy as np
from pydantic import PositiveFloat
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import Grams
from ...artifacts.models import TermModel
from ...artifacts.params import Params
from ..inputs.inputs import Inputs
from ..numerics.kernels import kernel
from ..numerics.matrices import (
    drop_empty_columns,
    plain_parts,
    reciprocal,
    scale_rows,
    with_values,
)
from ..text.grams import hash_objects, join_posts
from .base import ViewSettings, view
from .classifier import Classifier, Unfitted, unfitted
from .pooling import Bags, fit_pooled, gather_posts, pool_posts, score_posts

_NO_PARTS = np.empty(0, np.float32)


class TermParams(Params):
    C: PositiveFloat = 4.0
    """Logistic regression's inverse penalty, which is the prior variance of a weight."""
    nb_weighting: bool = True
    """Scale each n-gram by its naive Bayes log-count ratio."""
    smoothing: PositiveFloat = 10.0
    """The pseudocount that is added to both sides of that ratio."""


class TermClassifier(Classifier):
    reads_other_labels = False
    fewest_users = 2
    """An n-gram that fewer users wrote is treated as unseen."""
    starter: np.ndarray | None = None
    """Each post's log-odds by the starter model, for the n-grams to correct."""

    def __init__(
        self, grams: Grams, params: TermParams, sample_weight: np.ndarray | None = None
    ) -> None:
        self.grams, self.params, self.sample_weight = grams, params, sample_weight
        self.hashes, self.spelling = drop_empty_columns(grams.spelling)
        self.squares = with_values(self.spelling, self.spelling.data**2)
        self.counts = plain_parts(grams.counts)
        self.present = np.bincount(grams.author, grams.length, grams.users) > 0

    def fit(self, rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> TermModel:
        bags = gather_posts(self.grams.author, rows, rng, self.sample_weight)
        return self.fit_bags(bags, labels[rows])

    def fit_bags(self, bags: Bags, y: np.ndarray) -> TermModel:
        terms, x = drop_empty_columns(self.grams.counts[bags.posts])
        x = with_values(x, _dampen(x.data))
        spelling = self.spelling[terms]
        squares = with_values(spelling, spelling.data**2)
        safe, risky = _count_users(x, spelling, bags.sampled, y)
        idf = np.log((1 + len(y)) / (1 + safe + risky), dtype=np.float32) + 1
        shared = np.flatnonzero(safe + risky >= self.fewest_users)
        unseen_idf = float(np.log((1 + len(y)) / 2) + 1)
        x = _to_unit_length(x, squares @ idf**2)

        share = (risky.sum() + 1) / (risky.sum() + safe.sum() + 2)
        smoothing = self.params.smoothing
        odds = (risky / share + smoothing) / (safe / (1 - share) + smoothing)
        ratio = (
            np.abs(np.log(odds[shared])) if self.params.nb_weighting else np.ones(len(shared), "f4")
        )
        energy = (squares.T @ with_values(x, x.data**2).sum(axis=0) * idf**2)[shared]
        typical = np.sqrt((energy @ ratio**2 + 1e-9) / (energy.sum() + 1e-9))
        factor = (idf[shared] * ratio / typical).astype(np.float32)

        spelling = spelling[:, shared]
        weighed = np.flatnonzero(np.diff(spelling.indptr))  # most pairs of words occur only once
        x, spelling = x[:, weighed], spelling[weighed]
        x_transposed, spelling_transposed = x.T, spelling.T
        weights, pooling, starter = fit_pooled(
            lambda w: x @ (spelling @ (w * factor)),
            lambda r: (spelling_transposed @ (x_transposed @ r)) * factor,
            len(shared),
            self.grams.length[bags.posts],
            bags,
            y,
            self.params.C,
            None if self.starter is None else self.starter[bags.posts],
        )
        return TermModel(
            self.hashes[shared], weights * factor, idf[shared], unseen_idf, pooling, starter
        )

    def predict(self, model: TermModel, rows: np.ndarray) -> np.ndarray:
        bags = gather_posts(self.grams.author, rows)
        z = PostScorer(self, model).log_odds(bags.posts)
        return expit(pool_posts(z, bags, model.pooling.volume)[0])


class PostScorer:
    """Applies a model to the posts of a view, whose n-grams may be others than in training."""

    def __init__(self, view: TermClassifier, model: TermModel) -> None:
        at = np.searchsorted(view.hashes, model.hashes)
        there = np.flatnonzero(np.append(view.hashes, -1)[at] == model.hashes)
        here = at[there]
        idf = np.full(len(view.hashes), model.unseen_idf, np.float32)
        weights = np.zeros_like(idf)
        idf[here], weights[here] = model.idf[there], model.weights[there]
        columns = [view.spelling @ weights, view.squares @ idf**2]
        self._view, self._model = view, model
        self._table = np.column_stack(columns).astype(np.float32)

    def log_odds(self, posts: np.ndarray) -> np.ndarray:
        return self._score(posts, _NO_PARTS)

    def explain(self, posts: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The log-odds, and each term's part in them as posts x terms."""
        parts = self._view.grams.counts[posts].astype(np.float32, copy=False)
        return self._score(posts, parts.data), parts

    def _score(self, posts: np.ndarray, parts: np.ndarray) -> np.ndarray:
        view, model = self._view, self._model
        total = _sum_terms(*view.counts, posts.astype(np.int64, copy=False), self._table, parts)
        if model.starter is not None and view.starter is not None:
            total += np.einsum("ij,j", view.starter[posts], model.starter)
        return score_posts(total, view.grams.length[posts], model.pooling)


class WordClassifier(TermClassifier):
    scores_everyone = True  # for the view `company`


TERMS = ViewSettings("terms", TermParams(), "The model of the views `posts` and `objects`.")
# Plain TF-IDF, so that this view makes other mistakes than the one of single posts.
WORDS = ViewSettings(
    "words", TermParams(C=10, nb_weighting=False), "The model of the view `words`."
)


@view("C", reads="posts")
def words(data: Inputs) -> Unfitted:
    """All their words."""
    grams = join_posts.submit(data.post_grams(), data.sample_weight, heavy=data.is_part)
    return unfitted(WordClassifier, grams, WORDS.of(data))


@view("C")
def objects(data: Inputs) -> Unfitted:
    """What they interact with."""
    grams = hash_objects.submit(data.tables["interactions"], data.users())
    return unfitted(TermClassifier, grams, TERMS.of(data))


def _to_unit_length(x: sparse.csr_array, energy: np.ndarray) -> sparse.csr_array:
    """Treats different terms as orthogonal, which spares forming ``x @ spelling``."""
    return scale_rows(x, reciprocal(np.sqrt(with_values(x, x.data**2) @ energy)))


@kernel()
def _dampen(count: Any) -> Any:
    """The sublinear term frequency, of one count or of each in an array."""
    return np.float32(1) + np.log(count)


@kernel()
def _sum_terms(
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    posts: np.ndarray,
    table: np.ndarray,
    parts: np.ndarray,
) -> np.ndarray:
    """Each post's product with the weights, at unit length. `table` has weights and energies.

    Unless `parts` is empty, it is filled with each term's part in those products.
    """
    totals, filled = np.zeros(len(posts), np.float32), 0
    for place, post in enumerate(posts):
        total, energy, first = 0.0, 0.0, filled
        for at in range(np.uint64(starts[post]), np.uint64(starts[post + 1])):
            term = np.uint32(terms[at])
            frequency = np.float32(1) if counts[at] == 1 else _dampen(counts[at])
            total += frequency * table[term, 0]
            energy += frequency * frequency * table[term, 1]
            if filled < len(parts):
                parts[filled], filled = frequency * table[term, 0], filled + 1
        if energy > 0:
            length = np.sqrt(energy)
            totals[place] = total / length
            for at in range(first, filled):
                parts[at] /= length
    return totals


def _count_users(
    x: sparse.csr_array, spelling: sparse.csr_array, posts: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """How many safe and how many risky users wrote each n-gram."""
    bounds = x.indptr[np.concatenate([[0], np.cumsum(posts)])]
    given = bounds, x.indices, spelling.indptr, spelling.indices, spelling.shape[1], y
    return _tally(*given)[:, :2].T.astype(np.float32, "C")


@kernel()
def _tally(
    bounds: np.ndarray,
    terms: np.ndarray,
    indptr: np.ndarray,
    grams: np.ndarray,
    size: int,
    y: np.ndarray,
) -> np.ndarray:
    """For each n-gram: its safe users, its risky ones, and the last of them, counted from 1."""
    table, last = np.zeros((size, 3), np.int32), np.full(len(indptr), -1, np.int32)
    for user in range(len(y)):
        label = np.uint32(y[user])
        for term in terms[bounds[user] : bounds[user + 1]]:
            if last[term] != user:
                last[term] = user
                for at in range(np.uint64(indptr[term]), np.uint64(indptr[term + 1])):
                    gram = np.uint32(grams[at])
                    table[gram, label] += table[gram, 2] <= user
                    table[gram, 2] = user + 1
    return table
