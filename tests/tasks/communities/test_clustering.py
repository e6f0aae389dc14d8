from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse

from riskweave.tasks.communities import word_graph
from riskweave.tasks.communities.louvain import modularity, modularity_communities
from riskweave.tasks.numerics import products, ranking
from riskweave.tasks.text.stems import TextParams, stem_tokens
from riskweave.tasks.text.tokenise import tokenise_posts


def parts(community):
    return [set(np.flatnonzero(community == c).tolist()) for c in range(community.max() + 1)]


@pytest.mark.parametrize("leiden", [False, True])
@pytest.mark.parametrize(
    "graph",
    [
        nx.convert_node_labels_to_integers(nx.les_miserables_graph()),
        nx.powerlaw_cluster_graph(1500, 2, 0.6, seed=1),
        nx.gnm_random_graph(400, 350, seed=2),
    ],
    ids=["weighted", "clustered", "scattered"],
)
def test_modularity_is_networkxs_and_as_high(graph, leiden):
    matrix = nx.to_scipy_sparse_array(graph, dtype=np.float32)
    found = modularity_communities(matrix, 3, refine=leiden)
    quality = nx.community.modularity(graph, parts(found))
    assert modularity(matrix, found) == pytest.approx(quality)
    assert (
        quality
        > nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0)) - 0.005
    )
    assert np.array_equal(found, modularity_communities(matrix, 3, refine=leiden))
    assert (np.diff(np.bincount(found)) <= 0).all()
    assert not leiden or all(nx.is_connected(graph.subgraph(part)) for part in parts(found))


def test_cliques_are_found_and_resolution_splits_more():
    graph = nx.to_scipy_sparse_array(nx.ring_of_cliques(6, 5))
    assert (
        sorted(map(sorted, parts(modularity_communities(graph, 0))))
        == np.arange(30).reshape(6, 5).tolist()
    )
    assert modularity_communities(graph, 0, resolution=50).max() > 5


def test_the_strongest_products_are_those_of_the_dense_product(rng):
    left, right = (
        sparse.random_array(s, density=0.3, format="csr", rng=rng) for s in ((30, 20), (20, 30))
    )
    found, dense = (
        products.strongest_products(left, right, 4, 0).toarray(),
        (left @ right).toarray(),
    )
    np.fill_diagonal(dense, 0)
    widest = np.minimum(left.toarray()[:, :, None], right.toarray()).max(axis=1)
    assert np.allclose(found, np.where((dense >= np.sort(dense)[:, [-4]]) & (dense > 0), widest, 0))


def test_nearest_vectors_are_exact_when_few_and_mostly_so_when_cut(rng, monkeypatch):
    points = np.repeat(rng.normal(size=(300, 8)), 2, axis=0) + rng.normal(0, 0.02, (600, 8))
    assert np.array_equal(ranking.nearest_vectors(points, 1, 0).indices, np.arange(600) ^ 1)
    monkeypatch.setattr(ranking, "_MOST_COMPARED", 100)
    assert (
        ranking.nearest_vectors(points, 1, 0).argmax(axis=1) == np.arange(600) ^ 1
    ).mean() > 0.98


@pytest.mark.parametrize("count", [25, 300])
def test_the_word_graph_weighs_as_the_thesis_and_keeps_the_nearest(rng, count):
    users = pl.Series([f"u{n:03}" for n in range(count)])
    words = [{f"w{n}" for n in rng.integers(200, size=rng.integers(3, 30))} for _ in users]
    posts = pl.DataFrame({"user_id": users, "text": [" ".join([*own, *own]) for own in words]})
    graph = word_graph.build_word_graph(
        stem_tokens(tokenise_posts(posts), TextParams()), users, 0
    ).toarray()
    exact = np.zeros_like(graph)
    for a, b in combinations(range(count), 2):
        exact[a, b] = exact[b, a] = len(words[a] & words[b]) / (len(words[a]) + len(words[b]))
    assert np.allclose(graph, exact if count == 25 else exact * (graph > 0))
    assert np.allclose(
        np.sort(graph)[:, -word_graph.NEAREST :], np.sort(exact)[:, -word_graph.NEAREST :]
    )
    assert count == 25 or (graph > 0).sum() < (exact > 0).sum() / 4


@pytest.mark.parametrize("work", [1000, 40], ids=["ties", "sample"])
def test_no_column_is_favoured_among_equal_products(work, monkeypatch):
    monkeypatch.setattr(products, "_TOTAL_WORK", 0)
    monkeypatch.setattr(products, "_LEAST_WORK", work)
    same = sparse.csr_array(np.ones((600, 1)))
    chosen = products.strongest_products(same, same.T.tocsr(), 10, 0)
    times = np.bincount(chosen.indices, minlength=600)
    assert chosen.nnz == 6000 and times.max() < 30
    assert np.allclose(times.reshape(6, 100).mean(axis=1), 10, atol=1.5)
    assert np.abs(chosen.tocoo().row - chosen.indices).mean() == pytest.approx(200, rel=0.05)


def test_the_seed_settles_a_tie_between_communities_and_their_numbers():
    barbell = nx.to_scipy_sparse_array(nx.barbell_graph(5, 1), range(11))
    found = np.array([modularity_communities(barbell, seed) for seed in range(200)])
    assert 0.4 < (found[:, 5] == found[:, 0]).mean() < 0.6
    twins = nx.to_scipy_sparse_array(nx.barbell_graph(5, 0))
    assert 0.4 < np.mean([modularity_communities(twins, seed)[0] for seed in range(200)]) < 0.6
