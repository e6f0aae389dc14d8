"""The order of the layers, read from the source as an editor would read it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["artifacts", "tasks", "flows", "deployments", "app"]


@pytest.fixture(scope="module")
def imports():
    """An edge from each module to every module or library that it imports."""
    graph = nx.DiGraph()
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        parts = path.relative_to(ROOT).with_suffix("").parts
        package, module = ".".join(parts[:-1]), ".".join(parts).removesuffix(".__init__")
        tree = ast.parse(path.read_text())
        guards = (n for n in ast.walk(tree) if isinstance(n, ast.If))
        for guard in list(guards):
            guard.body = [] if ast.unparse(guard.test) == "TYPE_CHECKING" else guard.body
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                graph.add_edges_from((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), f"top.{package}")
                source = source.removeprefix("top.")
                for name in (f"{source}.{alias.name}" for alias in node.names):
                    is_module = (ROOT / f"{name.replace('.', '/')}.py").is_file()
                    graph.add_edge(module, name if is_module else source)
    return graph


def test_each_layer_imports_only_those_below_and_by_relative_names(imports):
    tops = {(a.partition(".")[0], b.partition(".")[0]) for a, b in imports.edges}
    assert ("flows", "tasks") in tops and "riskweave" not in {b for _, b in tops}
    assert not [(a, b) for a, b in tops if b in LAYERS[LAYERS.index(a) + 1 :]]


def test_there_is_no_import_cycle(imports):
    assert len(imports) > 200 and not list(nx.simple_cycles(imports, length_bound=8))


def test_algorithms_import_no_framework(imports):
    users = {a for a, b in imports.edges if b.split(".")[0] in ("prefect", "dask", "distributed")}
    below = {name for name in users if name.startswith(("tasks.", "artifacts."))}
    assert below and all(name.startswith("tasks.caching.") for name in below)


def test_tasks_has_no_loose_module_and_nothing_is_unpickled():
    assert [path.name for path in (ROOT / "tasks").glob("*.py")] == ["__init__.py"]
    source = "".join(p.read_text() for layer in LAYERS for p in (ROOT / layer).rglob("*.py"))
    assert "pickle.load" not in source and "torch.load" not in source
