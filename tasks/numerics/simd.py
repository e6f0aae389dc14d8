"""Arithmetic on sixteen floats at once, for kernels whose loops are too short for the vectoriser.

In a kernel, `load` and `broadcast` give vectors, which can be added, multiplied and divided. LLVM
maps them to the registers that the processor has. No function checks bounds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix, widened to a multiple of `LANES`, whose rows start on cache lines."""
    width = -(-columns // LANES) * LANES
    flat = np.zeros(rows * width + LANES, np.float32)
    return flat[-flat.ctypes.data // flat.itemsize % LANES :][: rows * width].reshape(rows, width)


def widen(matrix: np.ndarray) -> np.ndarray:
    """A copy of `matrix` in `aligned_zeros`, or the matrix itself if it is as wide as that."""
    if not matrix.shape[1] % LANES:
        return np.ascontiguousarray(matrix, np.float32)
    wide = aligned_zeros(*matrix.shape)
    wide[:, : matrix.shape[1]] = matrix
    return wide


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(kind := signature.args[0])(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(first, _FLOATS.as_pointer())


def _load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The `LANES` numbers from ``matrix[row, column]`` on."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return _VECTOR(matrix, types.intp, types.intp), generate


def _store(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


def _broadcast(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_FLOATS(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, LANES)(None))

    return _VECTOR(types.float32), generate


def _sum_lanes(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, _FLOATS])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [_FLOAT(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_VECTOR), generate


def _where_known(typing: Any, probe: Any, vector: Any) -> Any:
    """`vector`, with 0 wherever `probe` is NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        known = builder.fcmp_ordered("==", arguments[0], arguments[0])
        return builder.select(known, arguments[1], _FLOATS(None))

    return _VECTOR(_VECTOR, _VECTOR), generate


def _define_function(name: str) -> Any:
    """One of LLVM's functions of two vectors."""

    def function(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind, full_name = ir.FunctionType(_FLOATS, [_FLOATS] * 2), f"llvm.{name}.v{LANES}f32"
            declared = cgutils.get_or_insert_function(builder.module, kind, full_name)
            return builder.call(declared, arguments)

        return _VECTOR(_VECTOR, _VECTOR), generate

    return intrinsic(function)


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def infer(context: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    @lower_builtin(symbol, _Vector, _Vector)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
broadcast: Any = intrinsic(_broadcast)
sum_lanes: Any = intrinsic(_sum_lanes)
where_known: Any = intrinsic(_where_known)
fmin, fmax = _define_function("minnum"), _define_function("maxnum")
_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
