"""Communities:  social graph | word graph | relevant paths ─ Louvain | Leiden | stack | CNN."""

from itertools import product
from pathlib import Path

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.jobs import Outcome
from riskweave.flows.engine.stages import Pending, current_run, fetch, skipped, stage
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.results import Results, as_files, gather_facts
from riskweave.flows.settings import Settings
from riskweave.tasks.communities.cnn import convolve_groups
from riskweave.tasks.communities.groups import index_groups
from riskweave.tasks.communities.hypergraph import build_hypergraph, find_relevant_paths
from riskweave.tasks.communities.images import IMAGE_FORMATS, describe_images
from riskweave.tasks.communities.params import GROUP_METHODS
from riskweave.tasks.communities.quality import (
    GROUP_KEYS,
    gather_measures,
    hide_groups,
    measure_groups,
    remove_edges,
)
from riskweave.tasks.communities.similarity import compare_objects
from riskweave.tasks.communities.spectrum import embed_graph
from riskweave.tasks.communities.stack import stack_groups
from riskweave.tasks.communities.summary import (
    add_risk,
    cluster_users,
    describe_communities,
    tabulate_members,
)
from riskweave.tasks.communities.word_graph import build_word_graph
from riskweave.tasks.evaluate.metrics import summarise_folds
from riskweave.tasks.report.evaluation import group_tables, render_group_evaluation
from riskweave.tasks.topology.social import weigh_ties


def communities(dataset: str, out: str, settings: Settings) -> Outcome:
    results = find_communities(open_dataset(dataset, settings, labels=False), None)
    fetch(results["communities"])
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_communities(i: Inputs, scores: Pending | None) -> Results:
    params, seed, given = i.settings.communities, i.settings.seed, _known_groups(i)
    method, graph = params.method or ("louvain" if skipped(given) else "stack"), main_graph(i)
    if method not in GROUP_METHODS:
        found = stage(cluster_users, graph, method, params.resolution, seed, name=method)
    elif skipped(given) or fetch(given).known.all():
        found = given
    else:
        found = _infer_groups(i, given, method)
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


def main_graph(i: Inputs) -> Pending:
    names = [i.settings.communities.graph] if i.settings.communities.graph else list(_GRAPHS)
    graphs = (_GRAPHS[name](i) for name in names)
    return next((graph for graph in graphs if not skipped(graph)), _GRAPHS[names[0]](i))


def word_graph(i: Inputs) -> Pending:
    return stage(build_word_graph, i.stems(), i.users(), i.settings.seed)


def _social_graph(i: Inputs) -> Pending:
    return stage(weigh_ties, i.directed(), i.settings.cascade.weighted)


def _relevant_paths(i: Inputs) -> Pending:
    s, interactions = i.settings, i.tables["interactions"]
    images = (
        None
        if skipped(interactions)
        else stage(describe_images, _image_files(i), i.model_source(s.paths.image_encoder))
    )
    similar = stage(compare_objects, interactions, i.tables["objects"], images, s.text, s.seed)
    network = stage(build_hypergraph, i.users(), i.tables["edges"], interactions, similar)
    return stage(find_relevant_paths, network, s.paths, s.seed)


_GRAPHS = {"social": _social_graph, "words": word_graph, "paths": _relevant_paths}


def _known_groups(i: Inputs) -> Pending:
    return stage(index_groups, i.tables["groups"], i.users())


def _infer_groups(i: Inputs, given: Pending, method: str) -> Pending:
    s, named = i.settings, i.settings.communities.graph
    if method == "cnn":
        graph = main_graph(i) if named or skipped(_relevant_paths(i)) else _relevant_paths(i)
        return stage(convolve_groups, given, graph, s.cnn, s.seed, name="cnn", heavy=True)
    # Without objects, the paths would only repeat the social graph.
    names = (
        [named]
        if named
        else [n for n in _GRAPHS if n != "paths" or not skipped(i.tables["interactions"])]
    )
    graphs = {name: _GRAPHS[name](i) for name in names}
    spectra = {
        name: stage(embed_graph, graph, s.seed, name=f"embed_{name}")
        for name, graph in graphs.items()
    }
    return stage(stack_groups, given, graphs, spectra, s.seed, name="stack")


def _image_files(i: Inputs) -> dict[str, Path]:
    if skipped(i.tables["objects"]):
        return {}
    files, folder = {}, Path(i.dataset)
    for name, path in fetch(i.tables["objects"]).select("object_id", "path").iter_rows():
        if path.strip().rpartition(".")[2].lower() in IMAGE_FORMATS and "://" not in path:
            files[name] = file = (folder / path.strip().replace("\\", "/")).resolve()
            if not file.is_relative_to(folder) or not file.is_file():
                raise InputError(
                    f"object {name!r}: {path!r} is no file inside the dataset's folder"
                )
    return files
