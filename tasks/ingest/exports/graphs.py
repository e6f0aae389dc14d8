"""Graph files as users and edges. An undirected edge becomes one in each direction."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ....artifacts.outcomes import InputError
from ..cells import Cells, tabulate_records
from ..file_names import GRAPH_FORMATS, split_name
from ..streams import open_text
from .graph_formats import Edge, Node, read_elements

NAME = "a graph"
NUMBER = "number"
"""A further column of the users: the number that a node had in the file, if its name is its id."""
_NAMES = ("username", "screen_name", "handle", "label", "name")
_IDS = ("user_id", "name", "label", *_NAMES[:3])
_NODE_LINK = re.compile(r'\s*\{\s*"(directed|multigraph|graph|nodes|links|edges)"\s*:')


def is_graph(path: Path, encoding: str) -> bool:
    if (extension := split_name(path)[1]) != "json":
        return extension in GRAPH_FORMATS
    with suppress(InputError), open_text(path, encoding, glance=True) as text:
        start = text.read(1 << 16)
        return bool(_NODE_LINK.match(start) and re.search(r'"(nodes|multigraph)"\s*:', start))
    return False


def read_graph(path: Path, encoding: str) -> tuple[dict[str, Cells], int, Counter[str]]:
    """Each table's cells, the number of records, and how many things were set aside and why."""
    nodes: list[Node] = []
    aside: Counter[str] = Counter()
    count = 0

    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        nonlocal count
        for count, element in enumerate(read_elements(path, encoding), 1):
            if isinstance(element, Edge):
                source, target, directed, values = element
                kind = values.get("kind") or values.get("type") or values.get("relation")
                weight = values.get("weight", values.get("value"))
                about = {"weight": weight, "kind": kind, "post_id": None}
                yield count, {"source": source, "target": target, **about}
                if not directed and source != target:
                    yield count, {"source": target, "target": source, **about}
            elif isinstance(element, Node):
                nodes.append(Node(element.id, _naming(element.values)))
            else:
                aside[element] += 1

    edges, names = tabulate_records(rows()), _names_of_numbered(nodes)
    if names and len(edges.rows):
        edges = Cells(
            edges.rows.with_columns(pl.col("source", "target").replace(names)), edges.lines
        )
    users = (
        {
            "user_id": names.get(node.id, node.id),
            "username": next(filter(None, map(node.values.get, _NAMES)), None),
            NUMBER: node.id if names else None,
        }
        for node in nodes
    )
    tables = {"users": tabulate_records(enumerate(users, 1)), "edges": edges}
    return {name: cells for name, cells in tables.items() if len(cells.rows)}, count, aside


def _naming(values: dict[str, Any]) -> dict[str, str]:
    return {key: str(values[key]).strip() for key in _IDS if values.get(key) not in (None, "")}


def _names_of_numbered(nodes: list[Node]) -> dict[str, str]:
    """Map ids to names, if the ids only count the nodes and some attribute tells them apart."""
    ids = {node.id for node in nodes}
    counted = any(ids == set(map(str, range(at, at + len(ids)))) for at in (0, 1))
    if counted or all(re.fullmatch(r"n\d+(::n\d+)*", name) for name in ids):
        for key in _IDS:
            names = {node.id: node.values.get(key, node.id) for node in nodes}
            if len(set(names.values())) == len(names) and any(a != b for a, b in names.items()):
                return names
    return {}
