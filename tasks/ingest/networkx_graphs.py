"""NetworkX graphs as a dataset's tables, and results as a NetworkX graph."""

import sys
from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ...artifacts.outcomes import InputError
from .schema import DataParams, match_columns

if TYPE_CHECKING:
    import networkx as nx

# What `build_graph` puts on nodes follows from labels, and so may `y`, PyTorch Geometric's target.
_NOT_FEATURES = {"risk", "flagged", "known_label", "community", "influencer_rank", "reach", "y"}
_LISTS = list | tuple | set | frozenset | np.ndarray


def find_graph(data: Any) -> nx.Graph | None:
    """The graph that `data` is, or has as its edges."""
    edges = data.get("edges") if isinstance(data, Mapping) else data
    networkx = sys.modules.get("networkx")  # whoever has a graph has imported it
    return edges if networkx and isinstance(edges, networkx.Graph) else None


def tabulate_graph(graph: nx.Graph, without: Collection[str] = ()) -> dict[str, pl.DataFrame]:
    """The edges, and the tables that the nodes' attributes make, except those in `without`."""
    ids = {node: str(node) for node in graph}
    if not ids:
        raise InputError("the graph has no nodes")
    if len(set(ids.values())) < len(ids):
        names = pl.Series(list(ids.values()))
        twice = names.filter(names.is_duplicated())[0]
        raise InputError(f"two of the graph's nodes are spelt {twice!r}: rename one")
    tables = _tabulate_nodes(list(ids.values()), _columns(graph.nodes.values()))
    tables["edges"] = _tabulate_edges(graph, ids)
    return {name: rows for name, rows in tables.items() if len(rows) and name not in without}


def build_graph(nodes: pl.DataFrame, edges: pl.DataFrame, like: Iterable[Any] = ()) -> nx.DiGraph:
    """Columns become attributes, without their nulls. A node of `like` stands in for its id."""
    import networkx as nx

    own, graph = {str(node): node for node in like}, nx.DiGraph()

    def attributes(row: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in row.items() if value not in (None, "")}

    for row in nodes.iter_rows(named=True):
        node = row.pop("id")
        graph.add_node(own.get(node, node), **attributes(row))
    for row in edges.iter_rows(named=True):
        ends = row.pop("source"), row.pop("target")
        graph.add_edge(*(own.get(end, end) for end in ends), **attributes(row))
    return graph


def _tabulate_edges(graph: nx.Graph, ids: dict[Any, str]) -> pl.DataFrame:
    """An undirected edge counts both ways, and parallel edges of one kind add up."""
    multiple = graph.is_multigraph()
    found = list(graph.edges(data=True, keys=True) if multiple else graph.edges(data=True))
    columns, blank = _columns(edge[-1] for edge in found), [None] * len(found)
    names = match_columns(columns, "edges", DataParams())
    weights, kinds = (
        columns[names[name]] if name in names else blank for name in ("weight", "kind")
    )
    if multiple:  # a key that is text, as in add_edge(a, b, "reply"), names the kind
        keys = (edge[2] if isinstance(edge[2], str) else None for edge in found)
        named = [key if key and not key.isdigit() else None for key in keys]
        kinds = kinds if "kind" in names else named
    edges = pl.DataFrame(
        {
            "source": _text(ids[edge[0]] for edge in found),
            "target": _text(ids[edge[1]] for edge in found),
            "kind": _text(kinds),
            "weight": pl.Series(list(map(_weight, weights)), dtype=pl.Float64),
        }
    )
    if not graph.is_directed():
        back = edges.filter(pl.col("source") != pl.col("target"))
        edges = pl.concat([edges, back.with_columns(source="target", target="source")])
    return edges.group_by("source", "target", "kind", maintain_order=True).sum()


def _tabulate_nodes(ids: list[str], columns: dict[str, list[Any]]) -> dict[str, pl.DataFrame]:
    def take(table: str, *wanted: str) -> dict[str, list[Any]]:
        """Remove the attributes that are columns of `table`, under any of their usual names."""
        found = match_columns(columns, table, DataParams())
        return {
            c: columns.pop(found[c]) for c in wanted or found.keys() - {"user_id"} if c in found
        }

    def table(values: dict[str, list[Any]]) -> pl.DataFrame:
        typed = {name: _series(column) for name, column in sorted(values.items())}
        return pl.DataFrame({"user_id": ids} | typed)

    def each_item(values: dict[str, list[Any]]) -> pl.DataFrame:
        """A row for each item, where a node may have several."""
        [(name, column)] = values.items()
        rows = [(i, item) for i, value in zip(ids, column, strict=True) for item in _items(value)]
        return pl.DataFrame({"user_id": [i for i, _ in rows], name: _text(v for _, v in rows)})

    names = [value for value in columns.get("label", []) if value is not None]
    if len(set(map(str, names))) == len(names) > 2:  # all differ: Gephi's word for a node's name
        columns.setdefault("username", columns.pop("label"))
    for name in _NOT_FEATURES:
        columns.pop(name, None)
    tables = {"users": table(take("users"))}
    if "label" in (labels := take("labels")):
        tables["labels"] = table(labels).drop_nulls("label")
    for name, column in (("posts", "text"), ("groups", "group")):
        if values := take(name, column):
            tables[name] = each_item(values)
    while take("features", "user_id"):  # the node itself is the id
        pass
    if features := _numbers(columns):
        tables["features"] = table(features)
    return tables


def _numbers(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The attributes that are numbers, and each place of those that are vectors of one length."""
    found = {}
    for name, values in columns.items():
        present = [value for value in values if value is not None]
        if present and all(map(_is_number, present)):
            found[name] = values
        elif all(map(_is_vector, present)) and len(lengths := set(map(len, present))) == 1:
            for at in range(lengths.pop()):
                found[f"{name}_{at}"] = [None if v is None else v[at] for v in values]
    return found


def _columns(rows: Iterable[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Each attribute's values, with None where it is missing or NaN."""
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        str(name): [None if _is_number(v := row.get(name)) and v != v else v for row in rows]
        for name in names
    }


def _series(values: list[Any]) -> pl.Series:
    if all(value is None or _is_number(value) for value in values):
        plain = [value.item() if isinstance(value, np.generic) else value for value in values]
        return pl.Series(plain, strict=False)
    return _text(values)


def _text(values: Iterable[Any]) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _items(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, _LISTS) else [] if value is None else [value]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def _is_vector(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and all(map(_is_number, value))


def _weight(value: Any) -> float:
    try:
        weight = 1.0 if value is None else float(value)
    except TypeError, ValueError:
        weight = -1.0
    if not 0 <= weight < float("inf"):
        raise InputError(f"the graph has an edge of weight {value!r}: give numbers from 0 up")
    return weight
