"""One call of a stage function, from references to a reference."""

import inspect
import sys
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import Any, Protocol, get_args, get_origin

import polars as pl
from threadpoolctl import ThreadpoolController

from ...artifacts.outcomes import Noted, Skip
from ...artifacts.remote import RemoteFile
from ...artifacts.store import Ref

_LIGHT_BYTES = 16 << 20


class Storage(Protocol):
    def put(self, value: Any) -> Ref: ...

    def get(self, ref: Ref, lazy: bool = False) -> Any: ...


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., Any]
    arguments: list[Any]
    heavy: bool
    local: bool = False

    def belongs_on_dask(self) -> bool:
        """Light work is done before a Dask task could start.

        A folder stays here: its key does not cover its content, so a worker cannot check its own.
        """
        if self.local or any(path.is_dir() for path in self.files()):
            return False
        remote = bool(find(self.arguments, RemoteFile))
        return self.heavy or self.size() > _LIGHT_BYTES or remote or are_large(self.files())

    def size(self) -> int:
        return sum(ref.size for ref in find(self.arguments, Ref))

    def files(self) -> list[Path]:
        return find(self.arguments, Path)

    def parameters(self) -> list[tuple[Any, Any]]:
        """Each argument, after its parameter's type."""
        declared = inspect.signature(self.function).parameters.values()
        return [(p.annotation, value) for p, value in zip(declared, self.arguments, strict=True)]

    def execute(self, store: Storage) -> Ref:
        import scipy.linalg  # noqa: F401  (the limit below reaches only loaded libraries)

        scans: list[tuple[pl.LazyFrame, Ref]] = []

        def get(ref: Ref, lazy: bool) -> Any:
            if isinstance(value := store.get(ref, lazy), pl.LazyFrame):
                scans.append((value, Ref(ref.digest, ref.size)))
            return value

        def put(value: Any) -> Ref:
            """A table that is returned unread is the one in the store."""
            return next((ref for scan, ref in scans if scan is value), None) or store.put(value)

        def load(kind: Any, value: Any) -> Any:
            if get_origin(kind) is Iterable:  # a list whose items need not be in memory together
                return (load(Any, item) for item in value)
            return substitute(value, Ref, partial(get, lazy=_takes_scan(kind)))

        try:
            with _find_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
                result = self.function(*starmap(load, self.parameters()))
                if isinstance(result, Generator):
                    return Ref(pieces=list(map(put, result)))
        except Skip as reason:
            return Ref(skipped=reason.args[0], notes=list(reason.args[1:]))
        if isinstance(result, Noted):
            return replace(put(result.value), notes=result.notes, details=result.details)
        return put(result)


def count_bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


def are_large(paths: Iterable[Path]) -> bool:
    """Whether the files are too much work, or too much memory, for the command's own process."""
    return count_bytes(paths) > _LIGHT_BYTES


@lru_cache(maxsize=1)
def _find_thread_pools(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and finds more only after an import."""
    return ThreadpoolController()


def _takes_scan(kind: Any) -> bool:
    return kind is pl.LazyFrame or any(map(_takes_scan, get_args(kind)))


def substitute(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """`value` with `change` applied to each `kind` in it, however deep in lists and dicts."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, list):
        return [substitute(item, kind, change) for item in value]
    if isinstance(value, dict):
        return {key: substitute(item, kind, change) for key, item in value.items()}
    return value


def find(value: Any, kind: type) -> list[Any]:
    found: list[Any] = []
    substitute(value, kind, found.append)
    return found
