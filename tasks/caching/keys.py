"""Cache keys: a stage, its code, its parameters and the content of its inputs."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...artifacts.code import code_fingerprint
from ...artifacts.codec import FORMAT_VERSION
from ...artifacts.hashing import hash_file
from ...artifacts.store import Ref


def cache_key(function: Callable[..., Any], arguments: list[Any]) -> str:
    description = json.dumps([FORMAT_VERSION, function, arguments], default=_describe)
    return hashlib.sha256(description.encode()).hexdigest()


def _describe(value: Any) -> Any:
    match value:
        case Ref():
            return {"artifact": value.digest}
        case BaseModel():
            return value.model_dump(mode="json")
        case Path() if value.is_dir():
            files = sorted(path for path in value.rglob("*") if path.is_file())
            return [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files]
        case Path():
            return {"file": value.name, "sha256": hash_file(value)}
    return {"name": value.__qualname__, "code": code_fingerprint(value.__module__)}
