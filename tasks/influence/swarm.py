"""PSO-IM (iRadical, algorithms 1 to 4), and the memetic algorithm that it is compared with."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

from ...artifacts.data import Cascades, Seeds
from ...artifacts.outcomes import InputError
from ...artifacts.params import Params
from ..caching import cached_task
from ..communities.louvain import modularity_communities
from ..numerics.matrices import binary, either_way
from ..numerics.shuffling import largest_first
from .two_hop import fitness, prepare_fitness, rank_seeds, search_locally

MOST_SEEDS = 500
# A community is large from this share of the largest one's size. The thesis leaves it open.
_LARGE, _MOST_LARGE = 0.1, 200
_INERTIA, _CROSSING, _MUTATION = 0.7, 0.8, 0.2


class SwarmParams(Params):
    generations: PositiveInt = 50
    """The number of generations."""
    population: int = Field(20, ge=2, le=1000)
    """The number of particles."""
    cognitive: float = Field(1.5, ge=0, le=4)
    """How strongly a particle is drawn to its own best set."""
    social: float = Field(1.5, ge=0, le=4)
    """How strongly a particle is drawn to the swarm's best set."""
    magnification: NonNegativeFloat = 4
    """Theta in equation 3.3."""
    minimum: PositiveInt = 10
    """Lambda in equation 3.3."""
    similarity: float = Field(0.6, ge=0, le=1)
    """RHD passes over a chosen user's neighbours from this similarity on."""


@cached_task
def top_degree(cascades: Cascades, k: int, seed: int) -> Seeds:
    return Seeds(largest_first(_audience(cascades), seed)[:k], np.empty(0))


@cached_task
def search_seeds(
    cascades: Cascades, k: int, method: Literal["pso", "memetic"], params: SwarmParams, seed: int
) -> Seeds:
    """Choose influencers by particle swarm optimisation or by a memetic algorithm.

    Both methods share the candidates, the first population and the local search.
    """
    if (k := min(k, cascades.users)) > MOST_SEEDS:
        raise InputError(f"{method} finds at most {MOST_SEEDS} influencers: use --method ris")
    rng, hops = np.random.default_rng(seed), prepare_fitness(cascades)
    ties = binary(either_way(cascades.chance))
    by_degree = largest_first(_audience(cascades), seed)
    pool = choose_candidates(modularity_communities(ties, seed), by_degree, k, params)
    start = spread_out(ties, pool, k, params.similarity)
    # Algorithm 2: half begin near the RHD set. The rest are random, or all would be the same.
    shares = [0, *(0.5 if 2 * at < params.population else 1 for at in range(1, params.population))]
    swarm = np.array([_replace(start, rng.random(k) < share, pool, rng) for share in shares])

    def rate(sets: np.ndarray) -> np.ndarray:
        return np.array([fitness(hops, seeds) for seeds in sets])

    best, scores = swarm.copy(), rate(swarm)
    step = _flight(swarm, pool, params, rng) if method == "pso" else _breeding(pool, rng)
    curve = [scores.max()]
    for _ in range(params.generations):
        swarm = step(swarm, best, scores)
        found = rate(swarm)
        fittest = found.argmax()
        swarm[fittest] = search_locally(hops, swarm[fittest], pool)
        found[fittest] = fitness(hops, swarm[fittest])
        better = found >= scores
        best[better], scores[better] = swarm[better], found[better]
        curve.append(scores.max())
    return Seeds(rank_seeds(hops, best[scores.argmax()]), np.array(curve))


def choose_candidates(
    community: np.ndarray, by_degree: np.ndarray, k: int, params: SwarmParams
) -> np.ndarray:
    """Choose the users among whom the search looks for seeds.

    Equation 3.3, by falling degree. The pool grows by degree until it holds 2k.
    """
    sizes, order = np.bincount(community), by_degree.astype(np.int32)
    large = sizes[sizes >= _LARGE * sizes[0]][:_MOST_LARGE]
    quota = (large - large[-1]) / max(
        large[0] - large[-1], 1
    ) * params.magnification + params.minimum
    chosen = np.zeros(len(order), bool)
    for number, count in enumerate(quota.round().astype(int)):
        chosen[np.flatnonzero(community[order] == number)[:count]] = True
    chosen[np.flatnonzero(~chosen)[: max(2 * k - chosen.sum(), 0)]] = True
    return order[chosen]


def spread_out(ties: sparse.csr_array, pool: np.ndarray, k: int, threshold: float) -> np.ndarray:
    """Choose well connected users who are not too similar to each other.

    RHD (algorithm 3). Equation 3.7 is doubled: as printed it cannot reach its threshold.
    """
    circles = (ties + sparse.eye_array(ties.shape[0], dtype=np.float32)).tocsr()[pool]
    sizes, passed = np.diff(circles.indptr), np.zeros(len(pool), bool)
    alike = 2 * (circles @ circles.T).toarray() >= threshold * (sizes[:, None] + sizes)
    alike &= ties[pool][:, pool].toarray() > 0
    for at in range(len(pool)):
        if not passed[at]:
            passed[at + 1 :] |= alike[at, at + 1 :]
    return pool[np.argsort(passed, kind="stable")[:k]]


Step = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _flight(
    start: np.ndarray, pool: np.ndarray, params: SwarmParams, rng: np.random.Generator
) -> Step:
    """Make the step of the particle swarm.

    Equations 3.10 and 3.11 on sets: a seed gathers speed while the best sets lack it, and
    past a speed of 1 gives way to one of theirs or, as often, to any candidate.
    """
    speeds = np.zeros(start.shape)

    def step(swarm: np.ndarray, best: np.ndarray, scores: np.ndarray) -> np.ndarray:
        leader, moved = best[scores.argmax()], []
        for seeds, own, speed in zip(swarm, best, speeds, strict=True):
            speed *= _INERTIA
            for pull, goal in ((params.cognitive, own), (params.social, leader)):
                speed += pull * rng.random(len(seeds)) * ~np.isin(seeds, goal)
            # A particle that has arrived would never move again.
            leaving = (speed > 1) | (rng.random(len(seeds)) < 0.5 / len(seeds))
            offers = np.concatenate([own, leader, rng.choice(pool, 2 * len(seeds))])
            moved.append(_replace(seeds, leaving, offers, rng))
            speed[leaving] = 0
        return np.array(moved)

    return step


def _breeding(pool: np.ndarray, rng: np.random.Generator) -> Step:
    """Make the step of the memetic algorithm.

    Tournaments of two, one-point crossover and mutation (Gong et al., 2016).
    """

    def step(swarm: np.ndarray, best: np.ndarray, scores: np.ndarray) -> np.ndarray:
        k, children = best.shape[1], []
        for rivals in rng.integers(len(best), size=(len(best), 2, 2)):
            first, second = (best[pair[scores[pair].argmax()]] for pair in rivals)
            cut = rng.integers(k) if rng.random() < _CROSSING else k
            child = _replace(first, np.arange(k) >= cut, second, rng)
            children.append(_replace(child, rng.random(child.shape) < _MUTATION, pool, rng))
        return np.array(children)

    return step


def _replace(
    seeds: np.ndarray, leaving: np.ndarray, offers: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    fresh, seeds = rng.permutation(np.setdiff1d(offers, seeds)), seeds.copy()
    places = np.flatnonzero(leaving)[: len(fresh)]
    seeds[places] = fresh[: len(places)]
    return seeds


def _audience(cascades: Cascades) -> np.ndarray:
    return np.bincount(cascades.chance.indices, minlength=cascades.users)
