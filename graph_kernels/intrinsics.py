"""Processor instructions and integer conversions for kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = cgutils.int32_t
        declaration = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, declaration, "llvm.prefetch.p0")
        for_reading, into_every_cache, as_data = flag(0), flag(3), flag(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


# In a kernel, `int` leaves a uint32 as it is, and unsigned arithmetic can end up in floating point.
signed = cast(Callable[[Any], int], np.int64)

# An unsigned index spares numba's test for a negative one.
unsigned = cast(Callable[[Any], int], np.uint64)

# Starts loading array[index] into the cache. It never faults, so the index may lie outside the array.
prefetch: Callable[[np.ndarray, int], None] = intrinsic(_prefetch)
