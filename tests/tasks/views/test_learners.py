import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.optimize import minimize, rosen, rosen_der
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from torch_geometric.nn import SAGEConv

from riskweave.artifacts.data import Graph, Vectors
from riskweave.tasks.numerics.forest import ForestParams, apply_forest, grow_forest
from riskweave.tasks.numerics.lbfgs import minimise
from riskweave.tasks.numerics.logistic import fit_logistic
from riskweave.tasks.numerics.perceptron import TrainingParams, apply_perceptron, train_perceptron
from riskweave.tasks.topology.neighbourhoods import Neighbourhoods
from riskweave.tasks.topology.sage_training import export_layer
from riskweave.tasks.views.autoencoders import AutoencoderClassifier
from riskweave.tasks.views.forests import TREE
from riskweave.tasks.views.peers import PeerClassifier
from riskweave.tasks.views.pooling import fit_pooled, gather_posts, pool_posts
from riskweave.tasks.views.sage import embed_users


@pytest.fixture
def xy(rng):
    x = rng.normal(size=(400, 4)).astype(np.float32)
    return x, (rng.random(400) < expit(x @ [2, -1, 0, 1])).astype(np.int8)


def test_the_forest_matches_scikit_learn_and_its_confidence_is_leaf_purity(xy):
    x, y = xy
    peer = RandomForestClassifier(20, max_depth=5, random_state=3).fit(x, y)
    score, label, confidence = apply_forest(grow_forest(x, y, ForestParams(trees=20), 3), x).T
    assert np.allclose(score, peer.predict_proba(x)[:, 1]) and (label == peer.predict(x)).all()
    assert np.allclose(confidence, np.mean([t.predict_proba(x).max(axis=1) for t in peer], axis=0))


def test_a_tree_reads_sparse_rows(xy):
    x, y = sparse.csr_array(np.maximum(xy[0], 0)), xy[1]
    peer = DecisionTreeClassifier(max_depth=10, min_samples_leaf=5, random_state=3).fit(x, y)
    outputs = apply_forest(grow_forest(x, y, TREE.default, 3), x)
    assert np.allclose(outputs[:, 2], peer.predict_proba(x).max(axis=1))


def test_graphsage_without_torch_matches_torch_geometric(rng):
    edges = torch.tensor([[0, 1, 1, 2, 1, 3], [1, 0, 2, 1, 3, 1]])
    weights = sparse.csr_array((np.ones(6, np.float32), edges.numpy()), shape=(5, 5))
    near, x = Neighbourhoods(Graph(np.arange(5), weights)), rng.random((5, 3), np.float32)
    first, second = SAGEConv(3, 16), SAGEConv(16, 16)
    expected = second(first(torch.from_numpy(x), edges).relu(), edges).relu().detach().numpy()
    layers = [export_layer(first), export_layer(second)]
    assert np.allclose(
        embed_users(layers, x, near.mean(x), near, np.arange(5)), expected, atol=1e-5
    )


def test_each_autoencoder_rebuilds_its_own_class_better(rng):
    y = np.arange(600) % 2
    x = np.einsum("nk,nkd->nd", rng.normal(size=(600, 2)), rng.normal(size=(2, 2, 16))[y])
    view = AutoencoderClassifier(
        Vectors(x.astype(np.float32), y >= 0), TrainingParams(batch_size=32)
    )
    model = view.fit(np.arange(400), y, rng)
    assert [w.shape for w in model.safe.weights] == [(8, 16), (4, 8), (8, 4), (16, 8)]
    assert (view.predict(model, np.arange(400, 600))[:, 3] == y[400:]).mean() > 0.85


@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_a_perceptron_learns_xor(rng, activation):
    x = rng.choice([-1, 1], (200, 2)).astype(np.float32)
    y, params = x[:, 0] != x[:, 1], TrainingParams(epochs=200, learning_rate=0.05, patience=0)
    network = train_perceptron(x, y, [8, 2], activation, params, rng)
    assert (apply_perceptron(network, x).argmax(axis=1) == y).all()


def test_logistic_regression_matches_its_peers(xy):
    (x, y), penalty = xy, np.array([2, 2, 2, 2, 1e-9])
    peer = LogisticRegression(alpha=2, tol=1e-8).fit(x, y)
    assert np.allclose(
        fit_logistic(x, y, np.zeros(5), penalty), [*peer.coef_[0], *peer.intercept_], atol=1e-3
    )

    def loss(w):
        z = x @ w[:4] + w[4]
        return (np.logaddexp(0, z) - y * z).sum() + penalty @ w**2 / 2

    bounded = minimize(loss, np.zeros(5), bounds=[(0, None)] * 4 + [(None, None)]).x
    floor = np.array([0, 0, 0, 0, -50])
    assert np.allclose(fit_logistic(x, y, np.zeros(5), penalty, floor), bounded, atol=1e-3)


def test_lbfgs_reaches_the_foot_of_rosenbrocks_valley():
    assert np.allclose(
        minimise(lambda x: (rosen(x), rosen_der(x)), np.zeros(5), 200, 0), 1, atol=1e-4
    )


@pytest.mark.parametrize("rule", ["any", "share"])
def test_pooling_learns_whether_one_post_or_their_share_counts(rng, rule):
    posts = rng.integers(1, 30, size=1500)
    author = np.repeat(np.arange(1500), posts)
    bad = rng.random(len(author)) < (rng.random(1500) * (0.1 if rule == "any" else 1))[author]
    count = np.bincount(author, bad)
    y, x = (count > 0 if rule == "any" else count > posts / 2) * 1, bad[:, None].astype(np.float32)
    bags = gather_posts(author, np.arange(1500))
    weights, pooling, _ = fit_pooled(x.dot, x.T.dot, 1, np.full(len(x), 19), bags, y, 4)
    assert roc_auc_score(y, pool_posts(x @ weights, bags, pooling.volume)[0]) > 0.98


def test_busy_users_posts_are_sampled_within_their_own(rng):
    author = np.repeat([0, 1, 2], [3, 400_000, 5])
    bags = gather_posts(author, np.array([0, 1, 2]), rng)
    assert len(bags.posts) <= 150_000 and bags.sampled[[0, 2]].tolist() == [3, 5]
    assert (author[bags.posts] == bags.owner).all() and len(set(bags.posts)) == len(bags.posts)


def test_a_users_own_label_is_in_none_of_their_sums(rng):
    graph = sparse.random_array((30, 30), density=0.2, rng=rng).toarray() > 0
    graph = sparse.csr_array((graph | graph.T) & ~np.eye(30, dtype=bool), dtype=np.float32)
    threads = sparse.csr_array(rng.random((30, 6)) < 0.3, dtype=np.float32)
    peers, votes = PeerClassifier(graph, graph[:0], threads), np.eye(30, dtype=np.float32)
    for influence in peers.sums(votes, peers.pool(votes), np.arange(30)):
        assert np.allclose(np.diag(influence), 0, atol=1e-6) and influence.max() > 0.1
