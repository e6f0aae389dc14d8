"""A matrix product in 16-bit integers, which is exact and about twice as fast as one in floats.

Neither BLAS nor numba's vectoriser has one for every processor, so the inner loop is written in
LLVM's vector instructions. LLVM turns them into multiply-add pairs, such as x86's ``pmaddwd``.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .kernels import kernel

ROWS, COLUMNS = 6, 16
"""The tile of sums that stays in registers."""
_I16, _I32 = ir.IntType(16), ir.IntType(32)


def pack(right: np.ndarray) -> np.ndarray:
    """Lay a matrix out by tile, pair of rows, and column. Its sides must divide by 2 and 16."""
    depth, width = right.shape
    tiles = right.astype(np.int16).reshape(depth // 2, 2, width // COLUMNS, COLUMNS)
    return np.ascontiguousarray(tiles.transpose(2, 0, 3, 1))


@kernel()
def multiply(left: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """``left @ right`` in int32, for a `left` of int16 with a multiple of `ROWS` rows."""
    sums = np.empty((len(left), len(packed) * COLUMNS), np.int32)
    for tile in range(len(packed)):
        for row in range(0, len(left), ROWS):
            _multiply_tile(left, packed, sums, row, tile)  # type: ignore[call-arg]
    return sums


@intrinsic
def _multiply_tile(typing: Any, left: Any, packed: Any, sums: Any, row: Any, tile: Any) -> Any:
    def generate(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        left, packed, sums = (
            context.make_array(kind)(context, b, value)
            for kind, value in zip(signature.args[:3], arguments[:3], strict=True)
        )
        row, tile = arguments[3:]
        pairs, width = b.extract_value(packed.shape, 1), b.extract_value(sums.shape, 1)
        vector, halves = ir.VectorType(_I32, COLUMNS), ir.VectorType(_I16, 2 * COLUMNS)

        def at(array: Any, kind: Any, major: Any, stride: Any, minor: Any) -> Any:
            return b.gep(
                b.bitcast(array.data, kind.as_pointer()), [b.add(b.mul(major, stride), minor)]
            )

        def pick(values: Any, lanes: Any) -> Any:
            return b.shuffle_vector(values, values, ir.Constant(vector, list(lanes)))

        def widen(values: Any) -> Any:
            return b.sext(b.bitcast(values, halves), ir.VectorType(_I32, 2 * COLUMNS))

        rows = [b.add(row, row.type(i)) for i in range(ROWS)]
        totals = [cgutils.alloca_once_value(b, vector([0] * COLUMNS)) for _ in rows]
        with cgutils.for_range(b, pairs) as loop:
            weights = widen(b.load(at(packed, halves, tile, pairs, loop.index), align=2))
            for own, total in zip(rows, totals, strict=True):
                pair = b.load(at(left, _I32, own, pairs, loop.index), align=2)
                repeated = pick(b.insert_element(vector(None), pair, _I32(0)), [0] * COLUMNS)
                products = b.mul(widen(repeated), weights)
                even, odd = (pick(products, range(i, 2 * COLUMNS, 2)) for i in (0, 1))
                b.store(b.add(b.load(total), b.add(even, odd)), total)
        for own, total in zip(rows, totals, strict=True):
            target = at(sums, _I32, own, width, b.mul(tile, tile.type(COLUMNS)))
            b.store(b.load(total), b.bitcast(target, vector.as_pointer()), align=4)

    return types.void(left, packed, sums, types.intp, types.intp), generate
