"""The one file format of artifacts and models: safetensors, with Parquet for tables.

The tensor named ``layout`` holds JSON: the format version and the value's structure, whose
leaves name the other tensors. Decoding builds only arrays, tables and the dataclasses
registered with `artifact`, so a file cannot make it run code.
"""

import dataclasses
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, dataclass_transform

import numpy as np
import polars as pl
import safetensors.numpy
from scipy import sparse

from .arrays import Tensors, pack_array, unpack_array
from .outcomes import InputError

FORMAT_VERSION = 5

_KINDS: dict[str, type] = {}
_OLD_FIELDS: dict[str, dict[str, str]] = {}


@dataclass_transform(frozen_default=True)
def artifact[T](kind: str, **old_fields: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that is stored under the lasting name `kind`.

    `old_fields` maps each field's name in an earlier format to its name now.
    """
    _OLD_FIELDS[kind] = old_fields

    def register(cls: type[T]) -> type[T]:
        _KINDS[kind] = dataclasses.dataclass(frozen=True, eq=False)(cls)
        return cls

    return register


def encode(value: Any) -> bytes:
    """Equal values give equal bytes, which is what the store's addresses rest on."""
    return safetensors.numpy.save(_tensors(value))


def encode_to(path: Path, value: Any) -> None:
    """As `encode`, without a second copy in memory."""
    try:
        safetensors.numpy.save_file(_tensors(value), path)
    except safetensors.SafetensorError as error:
        raise OSError(f"{path.parent} cannot be written to: {error}") from error


def to_parquet(table: pl.DataFrame) -> memoryview:
    table.rechunk().write_parquet(buffer := io.BytesIO(), compression_level=1, statistics=False)
    return buffer.getbuffer()


def extract_parquet(data: bytes | Path) -> memoryview:
    """What `to_parquet` gave for an encoded table."""
    return _load_tensors(data)["0"].data


def decode(data: bytes | Path, lazy: bool = False) -> Any:
    """Raise ValueError if `data` is damaged, and InputError if a later release wrote it.

    With `lazy`, a value that is a table comes as a LazyFrame.
    """
    try:
        tensors = _load_tensors(data)
        layout = json.loads(tensors["layout"].tobytes())
        if layout["format"] > FORMAT_VERSION:
            raise InputError(
                f"this file has format version {layout['format']}, and this release reads up "
                f"to {FORMAT_VERSION}: upgrade riskweave"
            )
        match layout["value"]:
            case {"table": name} if lazy:
                return pl.scan_parquet(tensors.pop(name).tobytes())
        return _rebuild(layout["value"], tensors)
    except (safetensors.SafetensorError, pl.exceptions.PolarsError, KeyError, TypeError) as error:
        raise ValueError(f"not a riskweave artifact ({error})") from error


def _load_tensors(data: bytes | Path) -> Tensors:
    if isinstance(data, Path):
        return safetensors.numpy.load_file(data)
    return safetensors.numpy.load(data)


def _tensors(value: Any) -> Tensors:
    tensors: Tensors = {}
    layout = {"format": FORMAT_VERSION, "value": _flatten(value, tensors)}
    return tensors | {"layout": np.frombuffer(json.dumps(layout).encode(), np.uint8)}


def _flatten(value: Any, tensors: Tensors) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [_flatten(item, tensors) for item in value]
        case dict():
            return {"dict": {key: _flatten(item, tensors) for key, item in value.items()}}
        case np.ndarray():
            return {"array": pack_array(value, tensors)}
        case sparse.csr_array():
            parts = [
                pack_array(part, tensors) for part in (value.data, value.indices, value.indptr)
            ]
            return {"csr": parts, "shape": [int(side) for side in value.shape]}
        case pl.Series():
            return {"series": _flatten(value.to_frame(), tensors)}
        case pl.DataFrame():
            tensors[name := str(len(tensors))] = np.frombuffer(to_parquet(value), np.uint8)
            return {"table": name}
    for kind, cls in _KINDS.items():
        if type(value) is cls:
            return {"kind": kind, "fields": _flatten(vars(value), tensors)}
    raise TypeError(f"cannot store a {type(value).__name__}")


def _rebuild(node: Any, tensors: Tensors) -> Any:
    match node:
        case list():
            return [_rebuild(item, tensors) for item in node]
        case {"dict": items}:
            return {key: _rebuild(item, tensors) for key, item in items.items()}
        case {"array": name}:
            return unpack_array(name, tensors)
        case {"csr": names, "shape": shape}:
            matrix = sparse.csr_array(
                tuple(unpack_array(name, tensors) for name in names), tuple(shape)
            )
            matrix.check_format()
            return matrix
        case {"series": table}:
            return _rebuild(table, tensors).to_series()
        case {"table": name}:
            return pl.read_parquet(tensors.pop(name).tobytes())
        case {"kind": kind, "fields": fields}:
            values = _rebuild(fields, tensors).items()
            return _KINDS[kind](**{_OLD_FIELDS[kind].get(name, name): v for name, v in values})
    return node
