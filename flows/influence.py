"""Influence:  edges, word graph ─ cascades ─┬─ RIS | PSO-IM ─ simulation ─ influencers
risky accounts ─┴─ reach, reviews
"""

from pathlib import Path

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, fetch, stage
from riskweave.flows.graphs import cover_users, whole_graph
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.results import Results, as_files, gather_facts
from riskweave.flows.settings import Settings
from riskweave.tasks.influence.network import build_cascades
from riskweave.tasks.influence.ris import sample_seeds
from riskweave.tasks.influence.swarm import search_seeds, top_degree
from riskweave.tasks.influence.tables import (
    estimate_reach,
    list_sources,
    plan_reviews,
    read_scores,
    tabulate_curve,
    tabulate_influencers,
)
from riskweave.tasks.topology.coverage import describe_coverage


def influence(dataset: str, out: str, settings: Settings) -> Outcome:
    inputs, scores = open_dataset(dataset, settings), None
    if named := settings.influence.scores:
        if not (
            path := Path(named) / "scores.parquet" if Path(named).is_dir() else Path(named)
        ).is_file():
            raise InputError(f"{named} holds no scores: give the output folder of a run")
        scores = stage(read_scores, path)
    results = find_influencers(inputs) | follow_risk(inputs, scores)
    fetch(results["influencers"])
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_influencers(i: Inputs) -> Results:
    params, seed, cascades = i.settings.influence, i.settings.seed, _cascades(i)
    if params.method == "ris":
        seeds = stage(sample_seeds, cascades, params.k, params.epsilon, seed, name="ris")
    elif params.method == "degree":
        seeds = stage(top_degree, cascades, params.k, seed)
    else:
        seeds = stage(
            search_seeds,
            cascades,
            params.k,
            params.method,
            i.settings.swarm,
            seed,
            name=params.method,
        )
    table = stage(tabulate_influencers, cascades, seeds, i.users(), params.simulations, seed)
    return {"influencers": table, "convergence": stage(tabulate_curve, seeds)}


def follow_risk(i: Inputs, scores: Pending | None) -> Results:
    params, seed, cascades = i.settings.influence, i.settings.seed, _cascades(i)
    sources = stage(list_sources, scores, i.tables["labels"], i.users())
    return {
        "reach": stage(estimate_reach, cascades, sources, params.simulations, seed),
        "reviews": stage(
            plan_reviews, cascades, sources, i.users(), params.k, params.simulations, seed
        ),
    }


def _cascades(i: Inputs) -> Pending:
    params = i.settings.cascade
    first = (
        {"words": whole_graph(i, "words")} if params.graph == "words" else {"social": i.directed()}
    )
    graphs = cover_users(i, first, [] if params.graph else ["words"])
    stage(describe_coverage, graphs, "influencers")
    return stage(build_cascades, graphs, params)
