"""The graphs between users:  edges ─ shared words ─ relevant paths, each for those left out."""

from collections.abc import Callable
from pathlib import Path

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.stages import Pending, fetch, skipped, stage
from riskweave.flows.inputs import Inputs
from riskweave.tasks.communities.hypergraph import build_hypergraph, find_relevant_paths
from riskweave.tasks.communities.images import IMAGE_FORMATS, describe_images
from riskweave.tasks.communities.similarity import compare_objects
from riskweave.tasks.communities.word_graph import build_word_graph
from riskweave.tasks.topology.coverage import find_uncovered
from riskweave.tasks.topology.social import weigh_ties

Graphs = dict[str, Pending]


def whole_graph(i: Inputs, name: str) -> Pending:
    if name == "social":
        return stage(weigh_ties, i.directed(), i.settings.cascade.weighted)
    return _STAND_INS[name][1](i, None)


def cover_users(i: Inputs, graphs: Graphs, stand_ins: list[str]) -> Graphs | Pending:
    """`graphs`, then each of `stand_ins` for the users who have no tie so far.

    If there is no graph at all, the result is the first one's skip, for a stage to pass on.
    """
    found = {name: graph for name, graph in graphs.items() if not skipped(graph)}
    for name in stand_ins:
        (table, build), uncovered = _STAND_INS[name], None
        if found:
            uncovered = stage(find_uncovered, dict(found), i.users(), table, i.tables[table])
        if not skipped(uncovered or i.tables[table]) and not skipped(graph := build(i, uncovered)):
            found[name] = graph
    return found or next(iter(graphs.values()))


def _word_graph(i: Inputs, only: Pending | None) -> Pending:
    return stage(build_word_graph, i.stems(), i.users(), i.settings.seed, only)


def _relevant_paths(i: Inputs, only: Pending | None) -> Pending:
    s, interactions = i.settings, i.tables["interactions"]
    images = (
        None
        if skipped(interactions)
        else stage(describe_images, _image_files(i), i.model_source(s.paths.image_encoder))
    )
    similar = stage(compare_objects, interactions, i.tables["objects"], images, s.text, s.seed)
    network = stage(build_hypergraph, i.users(), i.tables["edges"], interactions, similar)
    return stage(find_relevant_paths, network, s.paths, s.seed, only)


# The table that each is made of, and its wiring for everyone or `only` for some users.
_STAND_INS: dict[str, tuple[str, Callable[[Inputs, Pending | None], Pending]]] = {
    "words": ("posts", _word_graph),
    "paths": ("interactions", _relevant_paths),
}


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
