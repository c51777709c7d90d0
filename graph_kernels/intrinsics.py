"""Processor instructions and integer conversions for kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from graph_kernels.jit import subroutine

# With more nodes than this, an array by node outgrows the cache, and its items are worth fetching ahead.
BEYOND_CACHE = 1 << 19

_LOOKAHEAD = 16
_STREAM_AHEAD = 512


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)


def _prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments)
        flag = cgutils.int32_t
        declaration = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, declaration, "llvm.prefetch.p0")
        for_reading, into_every_cache, as_data = flag(0), flag(3), flag(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _copy_four(_typing_context: Any, source: Any, start: Any, target: Any, target_start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origin = _address(context, builder, source, *arguments[:2])
        destination = _address(context, builder, target, *arguments[2:])
        item_size = source.dtype.bitwidth // 8
        cgutils.raw_memcpy(builder, destination, origin, cgutils.intp_t(4), item_size)
        return context.get_dummy_value()

    return numba.void(source, numba.int64, target, numba.int64), generate


def _count_ones(_typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


def _choose(_typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return numba.int64(numba.boolean, numba.int64, numba.int64), generate


# In a kernel, `int` leaves a uint32 as it is, and unsigned arithmetic can end up in floating point.
signed = cast(Callable[[Any], int], np.int64)

# An unsigned index spares numba's test for a negative one.
unsigned = cast(Callable[[Any], int], np.uint64)

# Starts loading array[index] into the cache. It never faults, so the index may lie outside the array.
prefetch: Callable[[np.ndarray, int], None] = intrinsic(_prefetch)

# The number of bits set in a uint64.
count_ones: Callable[[int], int] = intrinsic(_count_ones)

# choose(condition, a, b) is `a if condition else b` for integers, with no branch that could be mispredicted.
choose: Callable[[Any, int, int], int] = intrinsic(_choose)

# copy_four(source, i, target, j) sets target[j:j + 4] to source[i:i + 4] with one vector load and store.
copy_four: Callable[[np.ndarray, int, np.ndarray, int], None] = intrinsic(_copy_four)


@subroutine
def item_ahead(array: np.ndarray, position: int) -> int:
    """The item far enough past `position` that a prefetch made for it now arrives in time, or the last."""
    return unsigned(array[unsigned(min(signed(position) + _LOOKAHEAD, len(array) - 1))])


@subroutine
def stream_ahead(array: np.ndarray, position: int) -> None:
    """For an array that is read from end to end. The processor's own prefetching stops at each page's end."""
    if len(array):
        prefetch(array, signed(position) + _STREAM_AHEAD)
