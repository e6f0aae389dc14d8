"""A hash of a module's code, by which stored results and compiled kernels are keyed."""

import hashlib
import json
import re
from functools import cache
from importlib import metadata, util
from pathlib import Path

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "Stemmer": "PyStemmer", "PIL": "pillow"}
_CACHING = "riskweave.tasks.caching"  # every task imports it, and no result depends on it
# A pattern is many times faster than ast.parse, and every command reads hundreds of files.
_IMPORT = re.compile(r"^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|[^#\n]*))", re.MULTILINE)


@cache
def code_fingerprint(module: str) -> str:
    """Covers `module`, all it imports from its own package, and the versions of other imports.

    Sources are read, not imported, so a cache hit never pays for loading torch.
    """
    package = module.partition(".")[0]
    parts: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if (top := name.partition(".")[0]) != package:
            parts[top] = _version(top)
        elif name not in parts and not name.startswith(_CACHING):
            parts[name], imports = _read(name)
            waiting += imports
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def _read(module: str) -> tuple[str, list[str]]:
    spec = util.find_spec(module)
    if spec is None or spec.origin is None:
        return "", []
    source = Path(spec.origin).read_bytes()
    imports = []
    for plain, relative, names in _IMPORT.findall(source.decode()):
        imports.append(origin := plain or util.resolve_name(relative, spec.parent))
        if origin.partition(".")[0] == module.partition(".")[0] and _is_package(origin):
            imports += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return hashlib.sha256(source).hexdigest(), imports


def _is_package(module: str) -> bool:
    spec = util.find_spec(module)
    return bool(spec and spec.submodule_search_locations)


@cache
def _version(library: str) -> str:
    try:
        return metadata.version(_DISTRIBUTIONS.get(library, library))
    except metadata.PackageNotFoundError:
        return ""
