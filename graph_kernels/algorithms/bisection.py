"""Binary search within one row of a kernel's array."""

from graph_kernels.arrays import Indices
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import subroutine


@subroutine
def first_at_least(rising: Indices, start: int, end: int, value: int) -> int:
    """The first position from `start` whose item is at least `value`, or `end`."""
    low = signed(start)
    high = signed(end)
    while low < high:
        middle = (low + high) >> 1
        if rising[unsigned(middle)] < value:
            low = middle + 1
        else:
            high = middle
    return low
