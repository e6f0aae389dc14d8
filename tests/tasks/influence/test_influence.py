"""The oracle is the sum over every possible set of live edges."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse

import riskweave
from riskweave.artifacts.data import Cascades
from riskweave.tasks.influence.blocking import choose_reviews
from riskweave.tasks.influence.network import CascadeParams, build_cascades
from riskweave.tasks.influence.reverse import sample_sets, turn_inward
from riskweave.tasks.influence.ris import sample_seeds
from riskweave.tasks.influence.simulation import simulate_spread
from riskweave.tasks.influence.swarm import SwarmParams, choose_candidates, search_seeds, spread_out
from riskweave.tasks.influence.two_hop import fitness, prepare_fitness

CASES = pytest.mark.parametrize(("model", "weighted"), list(product(["ic", "lt"], [False, True])))


def small(model, weighted, seed=0):
    heeds = nx.to_scipy_sparse_array(
        nx.gnm_random_graph(7, 11, seed=seed, directed=True), dtype=np.float32
    )
    heeds.data = np.random.default_rng(seed).uniform(0.2, 3, heeds.nnz).astype(np.float32)
    cascades = build_cascades(
        {"social": heeds}, CascadeParams(model=model, weighted=weighted)
    ).value
    return Cascades(cascades.chance * np.float32(1 if seed % 2 else 0.8), cascades.threshold)


def worlds(cascades):
    """Each possible world's live edges (heeder x source), and its probability."""
    chance, each = cascades.chance.toarray().astype(float), []
    for row in chance:
        edges = np.flatnonzero(row)
        if cascades.threshold:
            each.append([(np.zeros(7), 1 - row.sum()), *((np.eye(7)[e], row[e]) for e in edges)])
        else:
            lives = [np.bincount(edges, on, 7) for on in product([0, 1], repeat=len(edges))]
            each.append([(live, np.where(live, row, 1 - row).prod()) for live in lives])
    every = list(product(*each))
    return np.array([[r for r, _ in w] for w in every]), np.array(
        [np.prod([p for _, p in w]) for w in every]
    )


def exact_spread(world, seeds, blocked=()):
    live, probability = world
    free = ~np.isin(np.arange(7), blocked)
    reach = np.linalg.matrix_power((live + np.eye(7)) * free * free[:, None], 7)
    return probability @ (reach[:, :, list(seeds)].sum(axis=2) > 0).sum(axis=1)


@CASES
@pytest.mark.parametrize("seed", [0, 1])
def test_simulation_and_reverse_sets_agree_with_the_exact_spread(model, weighted, seed):
    world = worlds(cascades := small(model, weighted, seed))
    spread = simulate_spread(cascades, np.array([2, 5, 0]), 40_000, 1)
    wanted = [exact_spread(world, [2, 5, 0][:n]) for n in (1, 2, 3)]
    assert (np.abs(spread.mean - wanted) <= 2 * (spread.high - spread.mean) + 1e-6).all()
    assert (spread.high - spread.low).max() < 0.06
    alone = [exact_spread(world, [user]) for user in range(7)]
    assert simulate_spread(cascades, np.arange(7), 40_000, 1, together=False).mean == pytest.approx(
        alone, abs=0.04
    )
    members = sample_sets(turn_inward(cascades), np.repeat(np.arange(7), 20_000), 3)[1]
    assert np.bincount(members) / 20_000 == pytest.approx(alone, abs=0.04)
    left = simulate_spread(
        cascades, np.array([2]), 40_000, 1, starting=np.array([0.5]), blocked=np.array([4])
    )
    assert left.mean[0] == pytest.approx(exact_spread(world, [2], [4]) / 2, abs=0.04)


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_blocking_one_more_account_never_raises_the_spread_even_of_few_cascades(model):
    heeds = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(2000, 3, seed=0), dtype=np.float32)
    cascades = build_cascades({"social": heeds}, CascadeParams(model=model)).value
    given = cascades, np.arange(0, 2000, 7), 4, 1, True, np.full(286, 0.8)
    left = [simulate_spread(*given, blocked=np.arange(500, 500 + n)).mean[-1] for n in range(40)]
    assert (np.diff(left) <= 0).all() and left[-1] < left[0]


@CASES
def test_ris_and_the_reviews_make_the_greedy_choices(model, weighted):
    world = worlds(cascades := small(model, weighted, seed=2))
    seeds = sample_seeds(cascades, 2, 0.1, 0).value.users
    assert exact_spread(world, seeds[:1]) > 0.98 * max(exact_spread(world, [u]) for u in range(7))
    assert exact_spread(world, seeds) > 0.98 * max(
        exact_spread(world, [seeds[0], u]) for u in range(7)
    )
    chosen = choose_reviews(cascades, np.isin(np.arange(7), [0, 3, 6]) * 1.0, 2, 0).tolist()
    for rank in range(2):
        left = [exact_spread(world, [0, 3, 6], [*chosen[:rank], user]) for user in range(7)]
        assert left[chosen[rank]] < min(left) + 0.08


def test_the_two_hop_fitness_is_the_sum_over_paths(rng):
    chance = sparse.random_array((12, 12), density=0.4, rng=rng).toarray() * (1 - np.eye(12))
    hops, p = prepare_fitness(Cascades(sparse.csr_array(chance), False)), chance.T
    for seeds in (rng.permutation(12)[:k].astype(np.int32) for k in (1, 2, 3, 6, 12)):
        others = set(range(12)) - set(seeds)
        paths = sum(p[s, c] * (1 + sum(p[c, d] for d in others)) for s in seeds for c in others)
        assert fitness(hops, seeds) == pytest.approx(len(seeds) + paths)


@pytest.mark.parametrize("method", ["pso", "memetic"])
def test_the_searches_find_the_fitnesss_optimum(method):
    heeds = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=np.float32)
    hops = prepare_fitness(cascades := build_cascades({"social": heeds}, CascadeParams()).value)
    for k in (1, 2, 3):
        best = max(fitness(hops, np.array(seeds, np.int32)) for seeds in combinations(range(34), k))
        found = search_seeds(cascades, k, method, SwarmParams(), 0)
        assert fitness(hops, found.users) == pytest.approx(best) == found.curve[-1]
        assert len(found.curve) == 51 and (np.diff(found.curve) >= 0).all()


def test_candidates_follow_equation_3_3_and_rhd_passes_over_lookalikes():
    community = np.repeat([0, 1, 2, 3], [200, 125, 50, 5])
    assert np.bincount(
        community[choose_candidates(community, np.arange(380)[::-1], 5, SwarmParams())]
    ).tolist() == [14, 12, 10]
    assert len(choose_candidates(community, np.arange(380), 100, SwarmParams())) == 200
    cliques = nx.to_scipy_sparse_array(
        nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(4))
    )
    assert spread_out(cliques, np.arange(9), 2, 0.6).tolist() == [0, 5]


@pytest.mark.parametrize("method", ["ris", "pso", "memetic", "degree"])
def test_influence_runs_from_the_followed_and_a_bridge_is_reviewed_first(method, tmp_path):
    fans = [(f"fan{n}", "bridge") for n in range(20)] + [
        ("bridge", "x"),
        ("bridge", "y"),
        ("a", "b"),
    ]
    data = {
        "edges": pl.DataFrame(fans, ["source", "target"], orient="row"),
        "labels": pl.DataFrame({"user_id": ["x", "y"], "label": "risky"}),
    }
    result = riskweave.influence(data, tmp_path, k=1, method=method, direct=True)
    assert result.table("influencers")[["rank", "user_id", "spread"]].values.tolist() == [
        [1, "bridge", 21]
    ]
    assert result.table("reach").reach.tolist() == pytest.approx([11.5, 11.5], abs=1.2)
    assert result.table("reviews")[["user_id", "spread_left"]].values.tolist() == [["bridge", 2]]
    assert (tmp_path / "convergence.parquet").exists() == (method in ("pso", "memetic"))
    everyone = riskweave.influence(
        data, tmp_path, k=99, method=method, undirected=True, direct=True
    ).table("influencers")
    assert everyone.user_id.nunique() == 25 == everyone.spread.max()
