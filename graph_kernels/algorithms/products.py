"""Products of an adjacency matrix with a vector, the same on any number of threads."""

import numpy as np
from numba import prange

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import thread_count


def multiply(rows: Adjacency, vector: Floats) -> Floats:
    """For each node, the weighted sum of its neighbours' items."""
    product = np.empty(len(vector))
    shares = thread_count(4 * len(rows.neighbors))
    if shares == 1:
        _multiply_rows(*rows, vector, 0, len(vector), product)
    else:
        _multiply_in_parallel(*rows, vector, shares, product)
    return product


def dot(first: Floats, second: Floats) -> float:
    # BLAS would add in an order that depends on its threads.
    return float(np.einsum("i,i", first, second))


def length(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))


@kernel()
def _multiply_rows(
    offsets: Indices,
    neighbors: Indices,
    weights: Floats,
    vector: Floats,
    first: int,
    last: int,
    product: Out[Floats],
) -> None:
    for row in range(unsigned(first), unsigned(last)):
        total = 0.0
        if len(weights):
            for entry in range(offsets[row], offsets[row + unsigned(1)]):
                total += vector[neighbors[entry]] * weights[entry]
        else:
            for entry in range(offsets[row], offsets[row + unsigned(1)]):
                total += vector[neighbors[entry]]
        product[row] = total


@kernel(parallel=True)
def _multiply_in_parallel(
    offsets: Indices, neighbors: Indices, weights: Floats, vector: Floats, shares: int, product: Out[Floats]
) -> None:
    for share in prange(shares):
        first = len(vector) * signed(share) // shares
        last = len(vector) * (signed(share) + 1) // shares
        _multiply_rows(offsets, neighbors, weights, vector, first, last, product)
