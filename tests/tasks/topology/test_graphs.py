import tracemalloc

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from riskweave import InputError
from riskweave.artifacts.codec import encode
from riskweave.artifacts.data import Graph, Vectors
from riskweave.tasks.topology.bottleneck import rebuilding_loss
from riskweave.tasks.topology.channels import choose_channels, split_channels, stack_kinds
from riskweave.tasks.topology.neighbourhoods import Neighbourhoods
from riskweave.tasks.topology.reduction import ReductionParams, place_users, reduce_graph
from riskweave.tasks.topology.social import count_edges, weigh_ties
from riskweave.tasks.topology.surroundings import describe_surroundings

METHODS = ["adjacency", "svd", "pca", "nmf", "autoencoder", "node2vec"]


def social(graph):
    matrix = nx.to_scipy_sparse_array(graph, weight=None, dtype=np.float32, format="csr")
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return Graph(np.arange(len(graph)), matrix), pl.Series([str(node) for node in graph])


def test_edges_join_both_ways_and_once(clean):
    edges = clean("edges", source=["a", "b", "a"], target=["b", "a", "c"], weight=[5, 1, 1])
    graph = weigh_ties(count_edges(edges, pl.Series(["a", "b", "c", "d"])), False)
    assert graph.toarray().tolist() == [[0, 1, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0] * 4]


def test_directions_count_only_where_the_list_shows_them(clean):
    users = pl.Series(["a", "b", "c"])

    def choose(edges):
        return choose_channels(edges, count_edges(edges, users))

    assert choose(clean("edges", source=["a", "a"], target=["b", "c"])) == []
    assert choose(clean("edges", source=list("aab"), target=list("bca"))) == [None]
    kinds = clean("edges", source=list("aab"), target=list("bca"), kind=["x", "Reply", "reply"])
    assert choose(kinds) == ["reply", "x"]


def test_each_kind_gives_two_channels_and_one_kind_is_stored_once(clean):
    users = pl.Series(["a", "b", "c"])
    edges = clean("edges", source=list("aab"), target=list("bca"), kind=["x", "y", "y"])
    directed = count_edges(edges, users)

    def list_entries(kinds):
        channels = split_channels(stack_kinds(edges, directed, kinds, users))
        return [np.argwhere(channel.toarray()).tolist() for channel in channels]

    assert list_entries(["y", "x"]) == [[[0, 2], [1, 0]], [[0, 1], [2, 0]], [[0, 1]], [[1, 0]]]
    assert list_entries(["absent"]) == [[], []]
    assert list_entries([]) == []
    assert encode(stack_kinds(edges, directed, [None], users)) == encode(directed)


@pytest.fixture
def grouped():
    """Seven users at three places and one at none, with the weights between users spelt out."""
    group = np.array([0, 1, 0, 2, -1, 0, 1, 1])
    weights = np.array([[1, 0.5, 0], [0.5, 1, 0.1], [0, 0.1, 1]], np.float32)
    pairs = weights[np.ix_(group, group)] * np.outer(group >= 0, group >= 0) * (1 - np.eye(8))
    shares = pairs / np.maximum(pairs.sum(axis=1, keepdims=True), 1e-9)
    return Neighbourhoods(Graph(group, sparse.csr_array(weights))), shares


def test_means_over_groups_equal_means_over_pairs(grouped, rng):
    (near, shares), x, rows = grouped, rng.random((8, 3), np.float32), np.array([4, 3, 0])
    assert np.allclose(near.mean(x), shares @ x, atol=1e-5)
    assert np.allclose(near.mean(x, rows), (shares @ x)[rows], atol=1e-5)


def test_neighbours_are_drawn_by_weight(grouped, rng):
    near, shares = grouped
    rows = np.flatnonzero(near.present)
    counts = [np.bincount(drawn, minlength=8) for drawn in near.sample(rows, 20_000, rng)]
    assert np.allclose(np.array(counts) / 20_000, shares[rows], atol=0.01)


def test_walks_follow_node2vecs_transition_rule(rng):
    graph, _ = social(nx.Graph([(0, 1), (1, 2), (0, 2), (1, 3)]))
    walks = Neighbourhoods(graph).walk(np.zeros(60_000, int), 3, 0.5, 4, rng)
    after = np.bincount(walks[walks[:, 1] == 1, 2])
    assert np.allclose(after / after.sum(), np.array([2, 0, 1, 0.25]) / 3.25, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_each_reduction_keeps_planted_blocks_apart(method):
    graph, users = social(nx.planted_partition_graph(3, 40, 0.4, 0.02, seed=0))
    first, again = (
        reduce_graph(graph, users, ReductionParams(method=method, size=8), 0) for _ in "12"
    )
    assert abs(first.values - again.values).max() == 0
    nearest = KNeighborsClassifier(metric="cosine")
    assert cross_val_score(nearest, first.values, np.arange(120) // 40).mean() > 0.95


@pytest.mark.parametrize("method", METHODS)
def test_no_reduction_makes_the_matrix_dense_or_fails_on_two_users(method):
    params = ReductionParams(method=method, size=4, epochs=2, node2vec={"walks": 1, "epochs": 1})
    assert reduce_graph(*social(nx.path_graph(2)), params, 0).values.shape[0] == 2
    graph, users = social(nx.barabasi_albert_graph(20_000, 2, seed=0))
    tracemalloc.start()
    reduce_graph(graph, users, params, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 8


def test_the_expanded_loss_is_the_dense_squared_error():
    generator = torch.Generator().manual_seed(0)
    rows, codes, decoder = (torch.rand(6, k, generator=generator) for k in (6, 2, 2))
    dense = ((rows - codes @ decoder.T) ** 2).sum() - (rows**2).sum()
    assert torch.isclose(rebuilding_loss(rows.T.to_sparse_csr(), codes, decoder), dense)


def test_an_embedding_refuses_another_graph_with_the_same_ids():
    (path, users), (star, _) = social(nx.path_graph(5)), social(nx.star_graph(4))
    embedding = reduce_graph(path, users, ReductionParams(size=2), 0)
    assert place_users(embedding, path, users).present.all()
    with pytest.raises(InputError, match="transductive"):
        place_users(embedding, star, users)


@pytest.mark.parametrize(
    "graph", [nx.karate_club_graph(), nx.barabasi_albert_graph(200, 25, 0)], ids=["small", "hubs"]
)
def test_surroundings_agree_with_networkx(rng, graph):
    x = rng.random((len(graph), 1), np.float32)
    x[0] = np.nan
    given = Vectors(x, x[:, 0] > 0), (ties := social(graph)[0].weights), ties[:0], True
    table = np.vstack([block.values for block in describe_surroundings(*given, [0, 7, 8])])
    assert np.array_equal(table, next(describe_surroundings(*given, [0])).values, equal_nan=True)
    for user, around in graph.adjacency():
        shared = [j for *_, j in nx.jaccard_coefficient(graph, [(user, v) for v in around])]
        known = [x[v, 0] for v in around if v]
        expected = [np.log1p(len(around)), np.mean(shared), np.mean(known) if known else np.nan]
        assert np.allclose(table[user, 1:4], expected, equal_nan=True)
