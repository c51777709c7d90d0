"""Many short rows as one long one, whose loop ends, and is mispredicted, only once."""

from graph_kernels.arrays import Indices, Out
from graph_kernels.intrinsics import copy_four, signed, unsigned
from graph_kernels.jit import subroutine

SHORT_ROW = 4


@subroutine
def gather_rows(
    offsets: Indices, neighbors: Indices, queue: Indices, start: int, end: int, gathered: Out[Indices]
) -> None:
    """Lays the rows of `queue[start:end]` end to end, so that one long loop can visit them."""
    count = 0
    for position in range(start, end):
        node = queue[unsigned(position)]
        first = signed(offsets[node])
        length = signed(offsets[node + 1]) - first
        if length <= SHORT_ROW and first + SHORT_ROW <= len(neighbors):
            # A fixed count is never mispredicted, and the next row overwrites the excess.
            copy_four(neighbors, first, gathered, count)
        else:
            for step in range(length):
                gathered[unsigned(count + step)] = neighbors[unsigned(first + step)]
        count += length


@subroutine
def padded_row(neighbors: Indices, start: int, length: int) -> tuple[int, int, int, int]:
    """A short row that is not empty, with its last item repeated to fill it. A tuple stays in registers."""
    last = start + length - 1
    second = neighbors[unsigned(min(start + 1, last))]
    third = neighbors[unsigned(min(start + 2, last))]
    return neighbors[unsigned(start)], second, third, neighbors[unsigned(last)]
