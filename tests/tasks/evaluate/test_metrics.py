import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from riskweave.tasks.evaluate.metrics import (
    calibration_error,
    class_metrics,
    precision_at,
    ranking_metrics,
)
from riskweave.tasks.views.graph_baselines import LabelPropagation
from riskweave.tasks.views.text_baselines import TfidfClassifier, count_ngrams


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_metrics_match_scikit_learn(pairs):
    y, risk = np.array([*pairs, (1, 2), (0, 4)]).T
    y, flagged = y == 1, risk > 2
    ours = ranking_metrics(y, risk / 5) | class_metrics(y, flagged)
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, risk))
    assert ours["average_precision"] == pytest.approx(metrics.average_precision_score(y, risk))
    choices = {"risky": {"average": "binary"}, "safe": {"average": "binary", "pos_label": False}}
    for name, how in (choices | {kind: {"average": kind} for kind in ("macro", "micro")}).items():
        theirs = metrics.precision_recall_fscore_support(y, flagged, zero_division=0, **how)[:3]
        assert [ours[f"{f}_{name}"] for f in ("precision", "recall", "f1")] == pytest.approx(theirs)


def test_worked_examples():
    y, risk = np.array([1, 0, 1, 0]), np.array([0.95, 0.55, 0.55, 0.15])
    assert [precision_at(y, risk, k) for k in (1, 2, 9)] == [1, 0.75, 0.5]
    assert calibration_error(y, risk) == pytest.approx((0.05 + 0.1 + 0.15) / 4)


def test_propagation_reaches_the_closed_form(rng):
    ring = np.roll(np.eye(8), 1, axis=1) + np.roll(np.eye(8), -1, axis=1)
    labels = np.array([1, -1, -1, 0, -1, 0, -1, -1])
    exact = np.linalg.solve(np.eye(8) - 0.8 * ring / 2, np.c_[labels == 0, labels == 1])
    scores = LabelPropagation(sparse.csr_array(ring)).fit(np.array([0, 3, 5]), labels, rng)
    assert np.allclose(scores, exact[:, 1] / exact.sum(axis=1), atol=0.01)


def test_the_tfidf_baseline_is_scikit_learns_recipe(network, rng):
    posts = network[0]["posts"].unique("user_id", keep="first", maintain_order=True)
    y = (posts.join(network[1], on="user_id", maintain_order="left")["label"] == "risky").to_numpy()
    view, train = TfidfClassifier(count_ngrams(posts, posts["user_id"])), np.arange(400)
    ours = view.predict(view.fit(train, y, rng), np.arange(400, len(y)))
    common = {"min_df": 2, "sublinear_tf": True}
    words = TfidfVectorizer(ngram_range=(1, 2), **common)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **common)
    peer = make_pipeline(
        make_union(words, letters), LogisticRegression(alpha=0.25, class_weight="balanced")
    )
    theirs = peer.fit(posts["text"][:400], y[:400]).predict_proba(posts["text"][400:])[:, 1]
    assert pl.DataFrame({"a": ours, "b": theirs}).select(pl.corr("a", "b")).item() > 0.99
