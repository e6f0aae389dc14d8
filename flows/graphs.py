"""The graphs between users:  edges ─ shared words ─ relevant paths, each for those left out."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

from ..artifacts.outcomes import InputError
from ..tasks.caching import Future, gather
from ..tasks.caching.decorator import Arg
from ..tasks.communities.hypergraph import build_hypergraph, find_relevant_paths
from ..tasks.communities.images import IMAGE_FORMATS, describe_images
from ..tasks.communities.similarity import compare_objects
from ..tasks.communities.word_graph import build_word_graph
from ..tasks.inputs.inputs import model_source
from ..tasks.topology.coverage import find_uncovered
from .dataset import Dataset

Graphs = dict[str, Future[sparse.csr_array]]


def whole_graph(data: Dataset, name: str) -> Future[sparse.csr_array]:
    if name == "social":
        return data.ties(data.settings.cascade.weighted)
    return _STAND_INS[name][1](data, None)


def cover_users(data: Dataset, graphs: Graphs, stand_ins: list[str]) -> Graphs:
    """`graphs`, then each of `stand_ins` for the users who have no tie so far.

    If there is no graph at all, `graphs` are returned, and pass on their skips.
    """
    found = {name: graph for name, graph in graphs.items() if not graph.skipped()}
    for name in stand_ins:
        (table, build), uncovered = _STAND_INS[name], None
        if found:
            uncovered = find_uncovered.submit(
                gather(found), data.users(), table, data.tables[table]
            )
        if (
            not (uncovered or data.tables[table]).skipped()
            and not (graph := build(data, uncovered)).skipped()
        ):
            found[name] = graph
    return found or graphs


def gather_graphs(graphs: Graphs) -> Arg[dict[str, sparse.csr_array]]:
    """The graphs that exist or, if none does, the first one's skip."""
    if all(graph.skipped() for graph in graphs.values()):
        return next(iter(graphs.values())).skip()
    return gather(graphs)


def _word_graph(data: Dataset, only: Future[np.ndarray] | None) -> Future[sparse.csr_array]:
    return build_word_graph.submit(data.stems(), data.users(), data.settings.seed, only)


def _relevant_paths(data: Dataset, only: Future[np.ndarray] | None) -> Future[sparse.csr_array]:
    s, interactions = data.settings, data.tables["interactions"]
    images = (
        None
        if interactions.skipped()
        else describe_images.submit(_image_files(data), model_source(s.paths.image_encoder))
    )
    similar = compare_objects.submit(interactions, data.tables["objects"], images, s.text, s.seed)
    network = build_hypergraph.submit(data.users(), data.tables["edges"], interactions, similar)
    return find_relevant_paths.submit(network, s.paths, s.seed, only)


# The table that each is made of, and its wiring for everyone or `only` for some users.
_STAND_INS: dict[
    str, tuple[str, Callable[[Dataset, Future[np.ndarray] | None], Future[sparse.csr_array]]]
] = {
    "words": ("posts", _word_graph),
    "paths": ("interactions", _relevant_paths),
}


def _image_files(data: Dataset) -> dict[str, Path]:
    if data.tables["objects"].skipped():
        return {}
    files, folder = {}, Path(data.path)
    for name, path in data.tables["objects"].result().select("object_id", "path").iter_rows():
        if path.strip().rpartition(".")[2].lower() in IMAGE_FORMATS and "://" not in path:
            files[name] = file = (folder / path.strip().replace("\\", "/")).resolve()
            if not file.is_relative_to(folder) or not file.is_file():
                raise InputError(
                    f"object {name!r}: {path!r} is no file inside the dataset's folder"
                )
    return files
