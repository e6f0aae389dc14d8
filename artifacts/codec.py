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

from .outcomes import InputError

FORMAT_VERSION = 3
_FEWEST_TO_NARROW = 1 << 16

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
    table.rechunk().write_parquet(buffer := io.BytesIO(), statistics=False)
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


def _load_tensors(data: bytes | Path) -> dict[str, np.ndarray]:
    if isinstance(data, Path):
        return safetensors.numpy.load_file(data)
    return safetensors.numpy.load(data)


def _tensors(value: Any) -> dict[str, np.ndarray]:
    tensors: dict[str, np.ndarray] = {}
    layout = {"format": FORMAT_VERSION, "value": _flatten(value, tensors)}
    return tensors | {"layout": np.frombuffer(json.dumps(layout).encode(), np.uint8)}


def _flatten(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    def keep(array: np.ndarray) -> Any:
        name = str(len(tensors))
        tensors[name] = narrow = _narrow(np.require(array, requirements="C"))
        if narrow.dtype == array.dtype:
            return name
        return {"narrow": name, "type": array.dtype.name, "length": len(array)}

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
            return {"array": keep(value)}
        case sparse.csr_array():
            parts = [keep(part) for part in (value.data, value.indices, value.indptr)]
            return {"csr": parts, "shape": [int(side) for side in value.shape]}
        case pl.Series():
            return {"series": _flatten(value.to_frame(), tensors)}
        case pl.DataFrame():
            return {"table": keep(np.frombuffer(to_parquet(value), np.uint8))}
    for kind, cls in _KINDS.items():
        if type(value) is cls:
            return {"kind": kind, "fields": _flatten(vars(value), tensors)}
    raise TypeError(f"cannot store a {type(value).__name__}")


def _narrow(array: np.ndarray) -> np.ndarray:
    """Downcast a long vector of small whole numbers. Of a constant one, keep a single value.

    Most of a large dataset's bytes are such: token ids, counts, and the ones of a graph.
    """
    if array.ndim != 1 or len(array) < _FEWEST_TO_NARROW or array.dtype.kind not in "if":
        return array
    if not 0 <= (least := array.min()) <= (most := array.max()) < 2**31:  # also with a NaN
        return array
    kind = np.min_scalar_type(int(most))
    if kind.itemsize >= array.itemsize:
        return array
    narrow = array.astype(kind)
    if array.dtype.kind == "f" and not np.array_equal(narrow, array):
        return array
    return narrow[:1] if least == most else narrow


def _array(node: Any, tensors: dict[str, np.ndarray]) -> np.ndarray:
    if isinstance(node, str):
        return tensors[node]
    return np.broadcast_to(tensors[node["narrow"]], node["length"]).astype(node["type"])


def _rebuild(node: Any, tensors: dict[str, np.ndarray]) -> Any:
    match node:
        case list():
            return [_rebuild(item, tensors) for item in node]
        case {"dict": items}:
            return {key: _rebuild(item, tensors) for key, item in items.items()}
        case {"array": name}:
            return _array(name, tensors)
        case {"csr": names, "shape": shape}:
            matrix = sparse.csr_array(tuple(_array(name, tensors) for name in names), tuple(shape))
            matrix.check_format()
            return matrix
        case {"series": table}:
            return _rebuild(table, tensors).to_series()
        case {"table": name}:
            return pl.read_parquet(tensors[name].tobytes())
        case {"kind": kind, "fields": fields}:
            values = _rebuild(fields, tensors).items()
            return _KINDS[kind](**{_OLD_FIELDS[kind].get(name, name): v for name, v in values})
    return node
