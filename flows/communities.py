"""Communities:  social graph | word graph | relevant paths ─ Louvain | Leiden | stack | CNN."""

from itertools import product

from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, current_run, fetch, skipped, stage
from riskweave.flows.graphs import Graphs, cover_users, whole_graph
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.results import Results, as_files, gather_facts
from riskweave.flows.settings import Settings
from riskweave.tasks.communities.cnn import convolve_groups
from riskweave.tasks.communities.groups import index_groups
from riskweave.tasks.communities.params import GROUP_METHODS
from riskweave.tasks.communities.quality import (
    GROUP_KEYS,
    gather_measures,
    hide_groups,
    measure_groups,
    remove_edges,
)
from riskweave.tasks.communities.spectrum import embed_graph
from riskweave.tasks.communities.stack import stack_groups
from riskweave.tasks.communities.summary import (
    add_risk,
    cluster_users,
    describe_communities,
    tabulate_members,
)
from riskweave.tasks.evaluate.metrics import summarise_folds
from riskweave.tasks.report.evaluation import group_tables, render_group_evaluation
from riskweave.tasks.topology.coverage import combine_graphs, describe_coverage


def communities(dataset: str, out: str, settings: Settings) -> Outcome:
    results = find_communities(open_dataset(dataset, settings, labels=False), None)
    fetch(results["communities"])
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_communities(i: Inputs, scores: Pending | None) -> Results:
    params, seed, given = i.settings.communities, i.settings.seed, _known_groups(i)
    method = params.method or ("louvain" if skipped(given) else "stack")
    graph = stage(combine_graphs, _choose_graphs(i, "louvain"))
    if method not in GROUP_METHODS:
        found = stage(cluster_users, graph, method, params.resolution, seed, name=method)
    elif skipped(given) or fetch(given).known.all():
        found = given
    else:
        found = _infer_groups(i, given, method)
    if found is not given:
        stage(describe_coverage, _choose_graphs(i, method), "communities")
    members = stage(tabulate_members, found, i.users())
    summary = stage(
        describe_communities, found, i.users(), graph, i.stems(), i.tables["interactions"], seed
    )
    return {"communities": members, "community_summary": stage(add_risk, summary, members, scores)}


def evaluate_groups(i: Inputs, dataset: str) -> Outcome:
    """By labelled share with every edge, then by removed edges at one share."""
    params, seed, truth = i.settings.evaluation, i.settings.seed, _known_groups(i)
    fetch(truth)
    cuts = [] if skipped(i.tables["edges"]) else params.edges_removed
    points = [
        *product(params.shares, [0.0]),
        *product(params.shares[len(params.shares) // 2 :][:1], cuts),
    ]
    keys, measures = [], []
    for method, (share, cut), repeat in product(
        params.methods or GROUP_METHODS, points, range(params.repeats)
    ):
        thinned = {"edges": stage(remove_edges, i.tables["edges"], cut, seed)} if cut else {}
        thin = Inputs(i.tables | thinned, i.settings, everyone=i.users(), dataset=i.dataset)
        found = _infer_groups(thin, stage(hide_groups, truth, share, seed + repeat), method)
        keys.append(dict(zip([*GROUP_KEYS, "fold"], (method, share, cut, repeat), strict=True)))
        measures.append(stage(measure_groups, found, truth))
    by_repeat = stage(gather_measures, keys, measures)
    metrics = fetch(stage(summarise_folds, by_repeat, GROUP_KEYS))
    facts = gather_facts(dataset, i.settings) | {"task": "communities"}
    for title, rows in group_tables(metrics).items():
        current_run().show_table(title, rows)
    files = {
        "metrics.csv": metrics.write_csv(float_precision=6).encode(),
        "metrics_by_fold.csv": fetch(by_repeat).write_csv(float_precision=6).encode(),
        "report.html": render_group_evaluation(metrics, facts),
    }
    return Outcome(facts, files)


def _known_groups(i: Inputs) -> Pending:
    return stage(index_groups, i.tables["groups"], i.users())


def _choose_graphs(i: Inputs, method: str) -> Graphs | Pending:
    if named := i.settings.communities.graph:
        return cover_users(i, {named: whole_graph(i, named)}, [])
    if method == "cnn":
        return cover_users(i, {"paths": whole_graph(i, "paths")}, ["words"])
    if method == "stack":
        # Without objects, the paths would only repeat the social graph.
        names = ["social", "words"] + ([] if skipped(i.tables["interactions"]) else ["paths"])
        return cover_users(i, {name: whole_graph(i, name) for name in names}, [])
    return cover_users(i, {"social": whole_graph(i, "social")}, ["words", "paths"])


def _infer_groups(i: Inputs, given: Pending, method: str) -> Pending:
    s, graphs = i.settings, _choose_graphs(i, method)
    if method == "cnn":
        graph = stage(combine_graphs, graphs)
        return stage(convolve_groups, given, graph, s.cnn, s.seed, name="cnn", heavy=True)
    if isinstance(graphs, Pending):  # there is no graph, so only the known users have groups
        return given
    spectra = {
        name: stage(embed_graph, graph, s.seed, name=f"embed_{name}")
        for name, graph in graphs.items()
    }
    return stage(stack_groups, given, graphs, spectra, s.seed, name="stack")
