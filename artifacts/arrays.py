"""Storing long arrays in fewer bytes, without loss: narrower integers, then Zstandard."""

import io
from compression import zstd
from typing import Any

import numpy as np

Tensors = dict[str, np.ndarray]

_FEWEST_TO_NARROW, _TILE = 1 << 16, 512
_BLOCK_BYTES, _PROBE_BYTES = 1 << 22, 1 << 17
# Compressing takes about as long as the stages that make most arrays, so it must save this much.
_LEAST_SAVING = 0.3


def pack_array(array: np.ndarray, tensors: Tensors) -> Any:
    """Add a tensor for `array`, and return what the layout needs to name it."""
    if array.ndim == 2 and array.shape[1] > 1 and len(array) >= 16 * _TILE:
        return {"by_columns": pack_array(_to_columns(array), tensors), "shape": array.shape}
    node: Any = str(len(tensors))
    tensors[name := node] = narrow = _narrow(np.require(array, requirements="C"))
    if _is_compressible(content := narrow.reshape(-1).view(np.uint8)):
        tensors[name] = np.frombuffer(zstd.compress(content.data, 1), np.uint8)
        node = {"zstd": name, "type": narrow.dtype.name, "shape": narrow.shape}
    if narrow.dtype == array.dtype:
        return node
    return {"narrow": node, "type": array.dtype.name, "length": len(array)}


def unpack_array(node: Any, tensors: Tensors) -> np.ndarray:
    """The tensor is taken out of `tensors`, so that the array is not held twice."""
    match node:
        case {"by_columns": inner, "shape": shape}:
            return _to_rows(unpack_array(inner, tensors), *shape)
        case {"narrow": inner, "type": kind, "length": length}:
            return np.broadcast_to(unpack_array(inner, tensors), length).astype(kind)
        case {"zstd": name, "type": kind, "shape": shape}:
            return _decompress(tensors.pop(name), np.empty(shape, kind))
    return tensors.pop(node)


def _to_columns(table: np.ndarray) -> np.ndarray:
    """Flatten each few rows column by column, which compresses better and twice as fast."""
    return np.concatenate([table[at : at + _TILE].T for at in range(0, len(table), _TILE)], None)


def _to_rows(flat: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Undo `_to_columns` in place."""
    table = flat.reshape(rows, columns)
    for at in range(0, rows, _TILE):
        tile = table[at : at + _TILE]
        tile[:] = tile.reshape(columns, -1).T.copy()
    return table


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
    if array.dtype.kind == "f" and (np.signbit(array).any() or not np.array_equal(narrow, array)):
        return array
    return narrow[:1] if least == most else narrow


def _is_compressible(content: np.ndarray) -> bool:
    if len(content) < 4 * _PROBE_BYTES:
        return False
    probe = content[len(content) // 2 :][:_PROBE_BYTES]
    return len(zstd.compress(probe.data, 1)) < (1 - _LEAST_SAVING) * _PROBE_BYTES


def _decompress(packed: np.ndarray, array: np.ndarray) -> np.ndarray:
    content = array.reshape(-1).view(np.uint8)
    try:
        with zstd.open(io.BytesIO(packed.data)) as stream:
            blocks = (
                content[at : at + _BLOCK_BYTES] for at in range(0, len(content), _BLOCK_BYTES)
            )
            if sum(stream.readinto(block.data) for block in blocks) != len(content):
                raise EOFError("an array is cut short")
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(f"not a riskweave artifact ({error})") from error
    return array
