"""Machine instructions that let the text kernels look at many bytes at once.

Each reads up to PADDING bytes from a position, so a buffer must have that many to spare at its end.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

PADDING = 64


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), kind.as_pointer())
    return builder.load(address, align=1)


def _word_at(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes at a position, as one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, ir.IntType(64))

    return numba.uint64(data, numba.int64), generate


def _matches_at(_: Any, data: Any, position: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes at a position, set where it equals `byte`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 64)
        lanes = ir.VectorType(ir.IntType(32), 64)
        single = builder.insert_element(block(None), arguments[2], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(single, single, lanes(None))
        equal = builder.icmp_unsigned("==", _load(context, builder, signature, arguments, block), repeated)
        return builder.bitcast(equal, ir.IntType(64))

    return numba.uint64(data, numba.int64, numba.uint8), generate


word_at = intrinsic(_word_at)
matches_at = intrinsic(_matches_at)
