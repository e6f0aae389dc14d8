"""The names that tasks can have, so that a mistyped one is refused before a job starts.

Which tasks a job has depends on what its first tasks find. The names are therefore read from the
source: a task is called after its function, or as the `name` argument of its `submit` says.
"""

import ast
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from ...artifacts.outcomes import InputError
from ...artifacts.run_record import read_record
from ...tasks.crawl.procedure import STEPS
from ...tasks.ingest.schema import TABLES
from ...tasks.views.catalog import VIEWS
from ..settings import Settings

_SUBMITTING = ("flows", "tasks/inputs", "tasks/views")


def check_stage_names(names: Collection[str], out: Path, settings: Settings) -> None:
    """`out` may hold the record of an earlier run, whose stages help to suggest a name."""
    earlier = {stage["name"] for stage in read_record(out).get("stages", [])}
    for name in sorted(set(names) - earlier - {"all"}):
        if not is_stage_name(name, settings.estimators):
            close = get_close_matches(name, [*earlier, *_read_names()[0]], n=1)
            hint = f"did you mean {close[0]}?" if close else "run.json lists them"
            raise InputError(f"there is no stage {name} to force: {hint}")


def is_stage_name(name: str, own_views: Collection[str] = ()) -> bool:
    whole, templates, words = _read_names()
    word = f"(?:{'|'.join(map(re.escape, [*words, *own_views]))}|\\d+)"
    name = re.sub(r" #\d+$", "", name)
    return name in whole or any(re.fullmatch(t.replace("{}", word), name) for t in templates)


@cache
def _read_names() -> tuple[set[str], set[str], set[str]]:
    """Whole names, templates such as ``fit_{}``, and the words that may fill a template."""
    root = Path(__file__).parents[2]
    paths = [path for folder in _SUBMITTING for path in (root / folder).glob("*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = {a.name for node in nodes if isinstance(node, ast.ImportFrom) for a in node.names}
    given = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "name"]
    whole = _texts(given) | set(_methods())
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name(task), "submit"), _, keywords):
                whole |= set() if any(keyword.arg == "name" for keyword in keywords) else {task}
            case ast.IfExp(_, ast.Name(first), ast.Name(second)):  # one of two tasks
                whole |= {first, second} & imported
    templates = {
        "".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in name.values)
        for name in given
        if isinstance(name, ast.JoinedStr)
    }
    return whole, templates, whole | {*TABLES, *STEPS, *VIEWS, *_texts(nodes)}


def _texts(nodes: Collection[ast.AST]) -> set[str]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in values if isinstance(value, str) and value.isidentifier()}


def _methods() -> Iterator[str]:
    """The choices of each group's `method` setting, which some stages are called after."""
    for group in Settings.model_json_schema()["$defs"].values():
        method = group.get("properties", {}).get("method", {})
        for choice in method.get("anyOf", [method]):
            yield from choice.get("enum", [])
