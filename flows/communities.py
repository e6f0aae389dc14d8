"""Communities:  social graph | word graph | relevant paths ─ Louvain | Leiden | stack | CNN."""

from itertools import product

import polars as pl

from ..artifacts.data import Communities
from ..tasks.caching import Future, current_run, gather
from ..tasks.communities.cnn import convolve_groups
from ..tasks.communities.groups import index_groups
from ..tasks.communities.params import GROUP_METHODS
from ..tasks.communities.quality import (
    GROUP_KEYS,
    gather_measures,
    hide_groups,
    measure_groups,
    remove_edges,
)
from ..tasks.communities.spectrum import embed_graph
from ..tasks.communities.stack import stack_groups
from ..tasks.communities.summary import (
    add_risk,
    cluster_users,
    describe_communities,
    tabulate_members,
)
from ..tasks.evaluate.metrics import summarise_folds
from ..tasks.report.evaluation import group_tables, render_group_evaluation
from ..tasks.topology.coverage import combine_graphs, describe_coverage
from .dataset import Dataset, open_dataset
from .graphs import Graphs, cover_users, gather_graphs, whole_graph
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .settings import DEFAULTS, Settings


@flow
def communities(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    results = find_communities(open_dataset(dataset, settings, labels=False), None)
    results["communities"].result()
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_communities(data: Dataset, scores: Future[pl.DataFrame] | None) -> Results:
    params, seed, given = data.settings.communities, data.settings.seed, _known_groups(data)
    method = params.method or ("louvain" if given.skipped() else "stack")
    graph = combine_graphs.submit(gather_graphs(_choose_graphs(data, "louvain")))
    if method not in GROUP_METHODS:
        found = cluster_users.submit(graph, method, params.resolution, seed, name=method)
    elif given.skipped() or given.result().known.all():
        found = given
    else:
        found = _infer_groups(data, given, method, on_dask=scores is not None)
    if found is not given:
        describe_coverage.submit(gather_graphs(_choose_graphs(data, method)), "communities")
    members = tabulate_members.submit(found, data.users())
    summary = describe_communities.submit(
        found, data.users(), graph, data.stems(), data.tables["interactions"], seed
    )
    return {"communities": members, "community_summary": add_risk.submit(summary, members, scores)}


def evaluate_groups(data: Dataset, dataset: str) -> Outcome:
    """By labelled share with every edge, then by removed edges at one share."""
    params, seed, truth = data.settings.evaluation, data.settings.seed, _known_groups(data)
    truth.result()
    cuts = [] if data.tables["edges"].skipped() else params.edges_removed
    points = [
        *product(params.shares, [0.0]),
        *product(params.shares[len(params.shares) // 2 :][:1], cuts),
    ]
    keys, measures = [], []
    for method, (share, cut), repeat in product(
        params.methods or GROUP_METHODS, points, range(params.repeats)
    ):
        thinned = {"edges": remove_edges.submit(data.tables["edges"], cut, seed)} if cut else {}
        thin = Dataset(data.tables | thinned, data.settings, everyone=data.users(), path=data.path)
        found = _infer_groups(thin, hide_groups.submit(truth, share, seed + repeat), method)
        keys.append(dict(zip([*GROUP_KEYS, "fold"], (method, share, cut, repeat), strict=True)))
        measures.append(measure_groups.submit(found, truth))
    by_repeat = gather_measures.submit(keys, gather(measures))
    metrics = summarise_folds.submit(by_repeat, GROUP_KEYS).result()
    facts = gather_facts(dataset, data.settings) | {"task": "communities"}
    for title, rows in group_tables(metrics).items():
        current_run().show_table(title, rows)
    files = {
        "metrics.csv": metrics.write_csv(float_precision=6).encode(),
        "metrics_by_fold.csv": by_repeat.result().write_csv(float_precision=6).encode(),
        "report.html": render_group_evaluation(metrics, facts),
    }
    return Outcome(facts, files)


def _known_groups(data: Dataset) -> Future[Communities]:
    return index_groups.submit(data.tables["groups"], data.users())


def _choose_graphs(data: Dataset, method: str) -> Graphs:
    if named := data.settings.communities.graph:
        return cover_users(data, {named: whole_graph(data, named)}, [])
    if method == "cnn":
        return cover_users(data, {"paths": whole_graph(data, "paths")}, ["words"])
    if method == "stack":
        # Without objects, the paths would only repeat the social graph.
        names = ["social", "words"] + ([] if data.tables["interactions"].skipped() else ["paths"])
        return cover_users(data, {name: whole_graph(data, name) for name in names}, [])
    return cover_users(data, {"social": whole_graph(data, "social")}, ["words", "paths"])


def _infer_groups(
    data: Dataset, given: Future[Communities], method: str, on_dask: bool = False
) -> Future[Communities]:
    """`on_dask` is for a run that has workers anyway, which have imported LightGBM."""
    s, graphs = data.settings, _choose_graphs(data, method)
    if method == "cnn":
        graph = combine_graphs.submit(gather_graphs(graphs))
        return convolve_groups.submit(given, graph, s.cnn, s.seed, name="cnn", heavy=True)
    if all(graph.skipped() for graph in graphs.values()):  # only the known users have groups
        return given
    spectra = {
        name: embed_graph.submit(graph, s.seed, name=f"embed_{name}")
        for name, graph in graphs.items()
    }
    inputs = given, gather(graphs), gather(spectra), s.seed
    return stack_groups.submit(*inputs, name="stack", heavy=on_dask)
