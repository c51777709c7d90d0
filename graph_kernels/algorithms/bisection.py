"""Binary search within one row of a kernel's array."""

from graph_kernels.arrays import Indices
from graph_kernels.intrinsics import choose, signed, unsigned
from graph_kernels.jit import subroutine


@subroutine
def first_at_least(rising: Indices, start: int, end: int, value: int) -> int:
    """The first position from `start` whose item is at least `value`, or `end`."""
    low = signed(start)
    span = signed(end) - low
    # The steps depend on the length alone, so none is mispredicted.
    while span > 1:
        half = span >> 1
        low = choose(rising[unsigned(low + half - 1)] < value, low + half, low)
        span -= half
    return low + (span > 0 and rising[unsigned(low)] < value)
