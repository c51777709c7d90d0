"""Sets of 512 members, each eight words of an array, which kernels handle with vector instructions."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

WORDS = 8
MEMBERS = 64 * WORDS

_SET = ir.VectorType(ir.IntType(64), WORDS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [builder.mul(index, index.type(WORDS))]), _SET.as_pointer())


def _add_set(_typing_context: Any, sets: Any, index: Any, others: Any, other_index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _address(context, builder, sets, *arguments[:2])
        added = builder.load(_address(context, builder, others, *arguments[2:]), align=8)
        builder.store(builder.or_(builder.load(target, align=8), added), target, align=8)
        return context.get_dummy_value()

    return numba.void(sets, numba.int64, others, numba.int64), generate


def _take_new(_typing_context: Any, offered: Any, seen: Any, new: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offered_at, seen_at, new_at = (
            _address(context, builder, kind, array, arguments[3])
            for kind, array in zip(signature.args[:3], arguments[:3], strict=True)
        )
        before = builder.load(seen_at, align=8)
        after = builder.or_(before, builder.load(offered_at, align=8))
        gained = builder.xor(before, after)
        for value, address in ((_SET(None), offered_at), (after, seen_at), (gained, new_at)):
            builder.store(value, address, align=8)

        def call(name: str, result: Any, argument: Any) -> Any:
            declaration = ir.FunctionType(result, [_SET])
            function = cgutils.get_or_insert_function(builder.module, declaration, f"llvm.{name}.v{WORDS}i64")
            return builder.call(function, [argument])

        return call("vector.reduce.add", _SET.element, call("ctpop", _SET, gained))

    return numba.int64(offered, seen, new, numba.int64), generate


# add_set(sets, i, others, j) adds the members of set j of `others` to set i of `sets`.
add_set: Callable[[np.ndarray, int, np.ndarray, int], None] = intrinsic(_add_set)

# take_new(offered, seen, new, i) empties set i of `offered` into that of `seen`. Set i of `new` becomes the
# members that were gained, and their number is returned.
take_new: Callable[[np.ndarray, np.ndarray, np.ndarray, int], int] = intrinsic(_take_new)
