"""Communities and influence beside their peers, in the form that learning.py describes."""

from itertools import combinations

import numpy as np

from riskweave.tasks.communities.cnn import convolve_groups
from riskweave.tasks.communities.groups import CANDIDATES, complete_groups, index_groups
from riskweave.tasks.communities.hypergraph import PathParams, build_hypergraph, find_relevant_paths
from riskweave.tasks.communities.louvain import modularity, modularity_communities
from riskweave.tasks.communities.params import CnnParams
from riskweave.tasks.communities.quality import hide_groups, measure_groups
from riskweave.tasks.communities.spectrum import embed_graph
from riskweave.tasks.communities.stack import stack_groups
from riskweave.tasks.influence.ris import sample_seeds
from riskweave.tasks.influence.simulation import simulate_spread
from riskweave.tasks.influence.swarm import SwarmParams, search_seeds, top_degree
from riskweave.tasks.influence.two_hop import fitness, prepare_fitness
from riskweave.tasks.numerics.ranking import top_columns

SHARES, REPEATS = (0.1, 0.3, 0.6, 0.9), 3


def _spread(data):
    return lambda seeds: (
        f"spread {simulate_spread(data.cascades, np.array(list(seeds)), 20_000, 9).mean[-1]:,.0f}"
    )


def influence(data):
    cascades = data.cascades
    sides = {"riskweave": lambda: sample_seeds(cascades, 50, 0.1, 0).value.users}
    if len(data.users) <= 100_000:
        from pynetim import IMGraph, IMMAlgorithm

        chance = data.cascades.chance.tocoo()
        edges = list(zip(chance.col.tolist(), chance.row.tolist(), strict=True))
        graph = IMGraph(edges, chance.data.tolist(), renumber=False)
        sides["pynetim IMM"] = lambda: IMMAlgorithm(graph, "IC", epsilon=0.1, random_seed=0).run(50)
    return sides, _spread(data)


def swarm(data):
    sides = {
        "PSO-IM": lambda: search_seeds(data.cascades, 50, "pso", SwarmParams(), 0).users,
        "memetic": lambda: search_seeds(data.cascades, 50, "memetic", SwarmParams(), 0).users,
        "degree": lambda: top_degree(data.cascades, 50, 0).users,
    }
    return sides, _spread(data)


def optimum(data):
    hops, sizes = prepare_fitness(data.cascades), (1, 2, 3)
    sides = {
        "PSO-IM": lambda: [
            search_seeds(data.cascades, k, "pso", SwarmParams(), 0).curve[-1] for k in sizes
        ],
        "brute force": lambda: [
            max(
                fitness(hops, np.array(s, np.int32))
                for s in combinations(range(len(data.users)), k)
            )
            for k in sizes
        ],
    }
    return sides, lambda found: "fitness " + " / ".join(f"{value:.3f}" for value in found)


def simulation(data):
    from array import array

    from cynetdiff.models import IndependentCascadeModel

    seeds, outward, runs = (
        top_degree(data.cascades, 50, 0).users,
        data.cascades.chance.T.tocsr(),
        1000,
    )
    model = IndependentCascadeModel(
        array("I", outward.indptr[:-1]),
        array("I", outward.indices),
        activation_probs=array("f", outward.data),
        rng=0,
    )
    model.set_seeds(seeds.tolist())

    def own():
        spread = simulate_spread(data.cascades, seeds, runs, 0)
        assert spread.runs == runs
        return spread.mean[-1], spread.high[-1] - spread.mean[-1]

    def cynetdiff():
        reached = []
        for _ in range(runs):
            model.reset_model()
            model.advance_until_completion()
            reached.append(model.get_num_activated_nodes())
        return np.mean(reached), 1.96 * np.std(reached) / runs**0.5

    return {
        "riskweave": own,
        "cyNetDiff": cynetdiff,
    }, lambda found: "spread {:,.0f} ± {:.0f}".format(*found)


def louvain(data):
    import networkx as nx

    matrix = data.graph.weights
    graph = nx.from_scipy_sparse_array(matrix)

    def networkx():
        community = np.zeros(len(graph), int)
        for number, members in enumerate(nx.community.louvain_communities(graph, seed=0)):
            community[list(members)] = number
        return community

    sides = {"riskweave": lambda: modularity_communities(matrix, 0), "NetworkX": networkx}
    return sides, lambda community: f"modularity {modularity(matrix, community):.3f}"


def groups(data):
    """Every labelled share, three times over. The CNN runs once per share."""
    truth, graph = index_groups(data.tables["groups"], data.users), data.graph.weights

    def measure(infer, repeats=REPEATS):
        hidden = ([hide_groups(truth, share, seed) for seed in range(repeats)] for share in SHARES)
        return [
            np.mean([measure_groups(infer(given), truth)["micro_f1"] for given in row])
            for row in hidden
        ]

    def stack():
        spectrum = embed_graph(graph, 0)
        return measure(lambda given: stack_groups(given, {"": graph}, {"": spectrum}, 0))

    def cnn():
        paths = find_relevant_paths(
            build_hypergraph(data.users, data.tables["edges"], None, None), PathParams(), 0
        )
        return measure(lambda given: convolve_groups(given, paths, CnnParams(), 0), 1)

    def netmf():
        """Qiu et al. (2018) for a large window: T = 10, rank 256, 128 dimensions."""
        from scipy.sparse.linalg import eigsh, svds
        from sklearn.linear_model import LogisticRegression
        from sklearn.multiclass import OneVsRestClassifier

        damping = np.maximum(graph.sum(axis=1), 1)[:, None] ** -0.5
        values, vectors = eigsh(graph * damping * damping.T, 256, which="LA")
        walks = (
            damping * vectors * np.sqrt(np.maximum(sum(values**r for r in range(1, 11)) / 10, 0))
        )
        left, sizes, _ = svds(np.log(np.maximum(walks @ walks.T * graph.sum(), 1)), 128)
        x = left * np.sqrt(sizes)

        def infer(given):
            model = OneVsRestClassifier(LogisticRegression(solver="newton-cg"))
            chances = model.fit(x[given.known], given.shares.toarray()[given.known]).predict_proba(
                x
            )
            best = top_columns(chances, CANDIDATES)
            return complete_groups(given, best, np.take_along_axis(chances, best, 1), truth.known)

        return measure(infer)

    sides = {"stack": stack, "NetMF": netmf, "cnn": cnn}
    return sides, lambda found: "Micro-F1 " + " / ".join(f"{100 * value:.1f}" for value in found)


CONTESTS = {
    "influence, k = 50": (influence, ["nethept", "20k", "1m"]),
    "PSO-IM, k = 50": (swarm, ["nethept"]),
    "PSO-IM, k = 1 / 2 / 3": (optimum, ["dolphins"]),
    "1,000 cascades": (simulation, ["nethept", "20k"]),
    "Louvain": (louvain, ["nethept", "20k"]),
    "groups, 10 / 30 / 60 / 90% known": (groups, ["email_eu_core", "blogcatalog3"]),
}
