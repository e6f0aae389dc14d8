"""Asking for memory before a kernel reads it, for arrays that outgrow the CPU's cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .kernels import kernel

AHEAD = 16
"""How many edges before its use a neighbour's data is asked for."""


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, to keep, as data

    return types.void(array, types.intp), generate


prefetch: Any = _prefetch
"""In a kernel, ``prefetch(array, index)`` starts to load that number. Any index is safe."""


@kernel(inline="always")
def prefetch_neighbour(x: np.ndarray, indices: np.ndarray, edge: int, column: int) -> None:
    """Start to load a column of `x` for the neighbour that comes `AHEAD` edges later."""
    prefetch(x, np.intp(indices[min(edge + AHEAD, len(indices) - 1)]) * x.shape[1] + column)
