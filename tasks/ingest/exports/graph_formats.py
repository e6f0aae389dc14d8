"""The nodes and edges of GraphML, GEXF, GML, Pajek and node-link JSON files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, iterparse

from ....artifacts.outcomes import InputError
from ..file_names import split_name
from ..streams import MAX_DEPTH, open_bytes, open_text

_MOST_UNLISTED_VERTICES = 10_000_000


class Node(NamedTuple):
    id: str
    values: dict[str, Any]
    """Attributes, under lower-case names."""


class Edge(NamedTuple):
    source: str | None
    target: str | None
    directed: bool
    values: dict[str, Any]


Elements = Iterator[Node | Edge | str]
"""A string says why something is set aside."""


def read_elements(path: Path, encoding: str) -> Elements:
    if (extension := split_name(path)[1]) in ("graphml", "gexf"):
        with open_bytes(path) as stream:  # XML names its own encoding
            try:
                yield from _read_xml(stream)
            except (ParseError, LookupError, ValueError) as error:
                raise InputError(f"it is not valid XML: {error}") from error
        return
    from networkx import NetworkXError

    with open_text(path, encoding) as text:
        content = text.read()
    name, read = {"gml": ("GML", _read_gml), "json": ("node-link JSON", _read_node_link)}.get(
        extension, ("Pajek", _read_pajek)
    )
    try:
        yield from read(content)
    except RecursionError:
        raise InputError(f"it is nested deeper than the limit of {MAX_DEPTH}") from None
    except (NetworkXError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"it is not valid {name}: {str(error)[:200]!r}") from error


def _read_xml(stream: IO[bytes]) -> Elements:
    """Stream GraphML or GEXF. NetworkX would hold all of it, and refuses mixed directions."""
    # Nodes and edges each have their own attributes, whose ids may coincide.
    names: dict[str, dict[str, str]] = defaultdict(dict)
    defaults: dict[str, dict[str, Any]] = defaultdict(dict)
    open_now: list[Element] = []
    directed, owner = [False], "node"
    for event, element in iterparse(stream, ("start", "end")):
        tag, own = element.tag.rpartition("}")[2], element.attrib
        if event == "start":
            open_now.append(element)
            if len(open_now) > MAX_DEPTH:
                raise InputError(f"it is nested deeper than the limit of {MAX_DEPTH}")
            if tag == "graph":
                directed.append(own.get("edgedefault", own.get("defaultedgetype")) == "directed")
            elif tag == "attributes":
                owner = own.get("class", "node")
            continue
        open_now.pop()
        if tag == "graph":
            directed.pop()
        elif tag in ("key", "attribute"):
            name = own.get("attr.name", own.get("title", "")).lower()
            name = "label" if own.get("yfiles.type") == "nodegraphics" else name
            scope = own.get("for", "all") if tag == "key" else owner
            for kind in ("node", "edge") if scope == "all" else (scope,):
                names[kind][own.get("id", "")] = name
                if default := element.findtext("{*}default"):
                    defaults[kind][name] = default
        elif tag in ("node", "edge", "hyperedge") and open_now:
            values = defaults[tag] | _xml_values(element, names[tag])
            values |= {name: own[name] for name in ("label", "weight", "kind") if name in own}
            if tag == "node":
                yield Node(own["id"], values) if "id" in own else "a node without an id"
            elif tag == "edge":
                said = own.get("directed", own.get("type"))
                one_way = (
                    directed[-1] if said is None else said.lower() in ("true", "1", "directed")
                )
                yield Edge(own.get("source"), own.get("target"), one_way, values)
            else:
                yield "a hyperedge"
            open_now[-1].clear()


def _xml_values(element: Element, names: dict[str, str]) -> dict[str, Any]:
    values = {}
    for child in element.iter():
        if name := names.get(child.get("key") or child.get("for") or child.get("id") or ""):
            # yEd draws a node's name, within further elements.
            text = child.findtext(".//{*}NodeLabel") if len(child) else child.text
            if child is not element and (value := child.get("value", text)):
                values[name] = value
    return values


def _read_gml(content: str) -> Elements:
    import networkx as nx

    # NetworkX refuses a repeated edge unless the file declares a multigraph.
    if not re.search(r"\bmultigraph\s+\d", content):
        content = re.sub(r"(?m)^(\s{0,80}graph\s*\[)", r"\1 multigraph 1 ", content, count=1)
    return _graph_elements(nx.parse_gml(content.splitlines(), label=None))


def _read_node_link(content: str) -> Elements:
    import networkx as nx

    data = json.loads(content, parse_int=str, parse_float=str)  # so that long ids stay exact
    key = "links" if "links" in data else "edges"
    data["nodes"] = [{"id": str(at)} | node for at, node in enumerate(data["nodes"])]
    for edge in data[key]:  # D3 replaces each end by its node
        edge |= {
            end: edge[end]["id"] for end in ("source", "target") if isinstance(edge[end], dict)
        }
    return _graph_elements(nx.node_link_graph(data, edges=key))


def _read_pajek(content: str) -> Elements:
    """NetworkX is given one section at a time, since it reads all as of the first one's kind."""
    import networkx as nx

    lines = (line for line in map(str.strip, content.splitlines()) if line and line[0] != "%")
    sections = [s.splitlines() for s in re.split(r"(?m)^(?=\*)", "\n".join(lines)) if s]
    kinds = [section[0].split()[0].lower() for section in sections]
    if "*vertices" not in kinds or kinds.count("*network") > 1:
        raise InputError("it is not a Pajek file of one network, with a line *Vertices")
    heading, *listed = sections[kinds.index("*vertices")]
    if (count := int(heading.split()[1])) > len(listed) + _MOST_UNLISTED_VERTICES:
        raise InputError(f"it leaves more than {_MOST_UNLISTED_VERTICES:,} vertices unlisted")
    labels = dict(_pajek_label(line) for line in listed)
    # NetworkX writes the vertices' own numbers, which may start at 0.
    numbers = list(labels) if len(labels) == count else list(map(str, range(1, count + 1)))
    yield from (Node(number, {"label": labels.get(number)}) for number in numbers)
    for kind, (_, *body) in zip(kinds, sections, strict=True):
        head = []
        if kind in ("*arcslist", "*edgeslist"):
            body = [f"{first} {other}" for first, *rest in map(str.split, body) for other in rest]
        elif kind == "*matrix":
            head = [f"*vertices {count}", *(f"{number} {number}" for number in numbers)]
        elif kind not in ("*arcs", "*edges"):
            continue
        graph = nx.parse_pajek(["*vertices 0"] * (not head) + [*head, kind, *body])
        yield from (element for element in _graph_elements(graph) if isinstance(element, Edge))


def _pajek_label(line: str) -> tuple[str, str]:
    number, quoted, bare = re.findall(r'^(\S+)\s*(?:"([^"]*)"|(\S*))', line)[0]
    return number, quoted or bare


def _graph_elements(graph: Any) -> Elements:
    def lower(values: dict[str, Any]) -> dict[str, Any]:
        return {name.lower(): value for name, value in values.items()}

    for node, values in graph.nodes(data=True):
        yield Node(str(node), lower(values))
    for source, target, values in graph.edges(data=True):
        yield Edge(str(source), str(target), graph.is_directed(), lower(values))
