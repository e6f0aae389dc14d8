"""Influence:  edges, word graph ─ cascades ─┬─ RIS | PSO-IM ─ simulation ─ influencers
risky accounts ─┴─ reach, reviews
"""

from pathlib import Path

import polars as pl

from ..artifacts.data import Cascades
from ..artifacts.outcomes import InputError
from ..tasks.caching import Future
from ..tasks.influence.network import build_cascades
from ..tasks.influence.ris import sample_seeds
from ..tasks.influence.swarm import search_seeds, top_degree
from ..tasks.influence.tables import (
    estimate_reach,
    list_sources,
    plan_reviews,
    read_scores,
    tabulate_curve,
    tabulate_influencers,
)
from ..tasks.topology.coverage import describe_coverage
from .dataset import Dataset, open_dataset
from .graphs import cover_users, gather_graphs, whole_graph
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .settings import DEFAULTS, Settings


@flow
def influence(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    data, scores = open_dataset(dataset, settings), None
    if named := settings.influence.scores:
        if not (
            path := Path(named) / "scores.parquet" if Path(named).is_dir() else Path(named)
        ).is_file():
            raise InputError(f"{named} holds no scores: give the output folder of a run")
        scores = read_scores.submit(path)
    results = find_influencers(data) | follow_risk(data, scores)
    results["influencers"].result()
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_influencers(data: Dataset) -> Results:
    params, seed, cascades = data.settings.influence, data.settings.seed, _cascades(data)
    if params.method == "ris":
        seeds = sample_seeds.submit(cascades, params.k, params.epsilon, seed, name="ris")
    elif params.method == "degree":
        seeds = top_degree.submit(cascades, params.k, seed)
    else:
        seeds = search_seeds.submit(
            cascades,
            params.k,
            params.method,
            data.settings.swarm,
            seed,
            name=params.method,
        )
    table = tabulate_influencers.submit(cascades, seeds, data.users(), params.simulations, seed)
    return {"influencers": table, "convergence": tabulate_curve.submit(seeds)}


def follow_risk(data: Dataset, scores: Future[pl.DataFrame] | None) -> Results:
    params, seed, cascades = data.settings.influence, data.settings.seed, _cascades(data)
    sources = list_sources.submit(scores, data.tables["labels"], data.users())
    return {
        "reach": estimate_reach.submit(cascades, sources, params.simulations, seed),
        "reviews": plan_reviews.submit(
            cascades, sources, data.users(), params.k, params.simulations, seed
        ),
    }


def _cascades(data: Dataset) -> Future[Cascades]:
    params = data.settings.cascade
    first = (
        {"words": whole_graph(data, "words")}
        if params.graph == "words"
        else {"social": data.directed()}
    )
    graphs = cover_users(data, first, [] if params.graph else ["words"])
    describe_coverage.submit(gather_graphs(graphs), "influencers")
    return build_cascades.submit(gather_graphs(graphs), params)
