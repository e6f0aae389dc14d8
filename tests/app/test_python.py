"""What Python users pass in and get back: their own views, NetworkX graphs, gensim's vectors."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import riskweave
from riskweave import InputError, View


@pytest.fixture
def run(quick, tmp_path):
    def run(data, only=("profile",), out="out", **options):
        settings = quick | {"views": list(only)}
        return riskweave.run(data, tmp_path / out, settings=settings, direct=True, **options)

    return run


@pytest.mark.slow
def test_an_own_view_is_fused_saved_and_evaluated(run, tables, quick, tmp_path):
    own = View("svm", make_pipeline(TfidfVectorizer(), LinearSVC()), description="My SVM")
    result = run(tables, views=[own])
    alone = run(tables, out="alone").manifest["held_out"]["roc_auc"]
    assert result.manifest["held_out"]["roc_auc"] > alone + 0.05
    assert "My SVM" in result.report.read_text()
    scored = riskweave.score(tables, result.model, tmp_path / "new", direct=True).scores
    both = result.scores.query("known_label.isna()").merge(scored, on="user_id")
    assert len(both) > 100 and np.allclose(both.score_svm_x, both.score_svm_y, equal_nan=True)
    how = {"settings": quick | {"views": ["profile"]}, "baselines": "none", "direct": True}
    metrics = riskweave.evaluate(tables, tmp_path / "e", methods="weave", views=own, **how).metrics
    assert set(metrics.method) == {"weave", "svm"}


def test_an_own_view_is_cross_fitted(run, rng):
    """One neighbour would recall every random label, if it saw the user's own."""
    users = pd.DataFrame({"user_id": range(200)})
    data = {
        "features": users.assign(a=rng.normal(size=200), b=rng.normal(size=200)),
        "labels": users.assign(label=rng.integers(2, size=200)),
    }
    scores = run(data, views=[View("knn", KNeighborsClassifier(1), "features")]).scores
    assert roc_auc_score(scores.known_label == "risky", scores.score_knn) < 0.62


class Custom(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.inner_ = LogisticRegression().fit(x, y)
        return self

    def predict_proba(self, x):
        return self.inner_.predict_proba(x)


def test_an_estimator_that_would_run_code_is_used_but_not_saved(run, tables, tmp_path):
    result = run(tables, views=[View("mine", Custom(), "profile")])
    assert result.scores.score_mine.notna().any()
    assert any("leaves out the view mine" in note for note in result.manifest["notes"])
    scored = riskweave.score(tables, result.model, tmp_path / "new", direct=True).scores
    assert "score_mine" not in scored and len(scored) == len(result.scores)


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (View("posts", LinearSVC()), "choose another name"),
        (View("My View", LinearSVC()), "lower_case_name"),
        (View("mine", TfidfVectorizer()), "predict_proba"),
        (View("mine", LinearSVC(), "pictures"), "reads"),
        ("magic", "no view 'magic'"),
    ],
)
def test_a_mistaken_view_is_named(run, tables, view, message):
    with pytest.raises(InputError, match=message):
        run(tables, views=[view])


def test_a_networkx_graph_comes_back_with_its_own_nodes(tmp_path):
    club = nx.karate_club_graph()
    club.add_node("alone")
    graph = riskweave.communities(club, tmp_path, direct=True).graph()
    assert set(graph) == set(club) and set(graph.edges) == set(club.to_directed().edges)
    assert all(graph.edges[edge]["weight"] == club.edges[edge]["weight"] for edge in club.edges)
    found = pd.Series(nx.get_node_attributes(graph, "community"))
    parts = [set(members) for members in found.groupby(found).groups.values()]
    assert nx.community.modularity(club.subgraph(found.index), parts) > 0.42


def test_node_attributes_are_labels_features_and_posts(run, rng):
    graph = nx.gnp_random_graph(120, 0.05, seed=1, directed=True)
    for node, about in graph.nodes.items():
        about |= {"size": node % 2 + rng.normal(0, 0.7), "text": [f"post {node}", "hello"]}
        about |= {"label": node % 2} if node < 90 else {}
    result = run(graph)
    risk = nx.get_node_attributes(result.graph(), "risk")
    assert roc_auc_score([n % 2 for n in range(90, 120)], [risk[n] for n in range(90, 120)]) > 0.7
    assert result.scores.known_label.count() == 90


def test_word_vectors_go_out_to_gensim_and_come_back(run, tables, tmp_path):
    trained = run(tables, ["vectors"])
    vectors = trained.word_vectors()
    assert isinstance(vectors, KeyedVectors) and vectors.vector_size == 24
    vectors.save_word2vec_format(tmp_path / "glove.txt", write_header=False)
    for out, given in (("object", vectors), ("file", tmp_path / "glove.txt")):
        again = run(tables, ["vectors"], out, word_vectors=given)
        assert "learn_word2vec" not in {stage["name"] for stage in again.manifest["stages"]}
        assert again.manifest["held_out"]["roc_auc"] == pytest.approx(
            trained.manifest["held_out"]["roc_auc"], abs=0.01
        )
    vectors.save(str(tmp_path / "pickled.kv"))
    with pytest.raises(InputError, match="is a pickle"):
        run(tables, ["vectors"], word_vectors=tmp_path / "pickled.kv")
