"""Products of an adjacency matrix with a vector, the same on any number of threads."""

from collections.abc import Callable
from functools import partial

import numpy as np

from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel
from graph_kernels.teamwork import LEADER, first_task, next_task, post, team

# So many rows stay in the cache together.
_BLOCK = 1024

Operator = Callable[[Floats], Floats]


def multiply(rows: Adjacency, vector: Floats) -> Floats:
    """For each node, the weighted sum of its neighbours' items."""
    return _multiply(rows, np.arange(len(rows.offsets) - 1, dtype=np.uint32), vector)


def multiplier(rows: Adjacency) -> Operator:
    """For many products. Each block's rows are read by rising length, so that their ends are predicted."""
    lengths = np.minimum(np.diff(rows.offsets), 0xFF).astype(np.uint8)
    order = np.arange(len(lengths), dtype=np.uint32)
    whole = len(lengths) - len(lengths) % _BLOCK
    places = np.argsort(lengths[:whole].reshape(-1, _BLOCK), axis=1, kind="stable")
    order[:whole] = (places + order[:whole:_BLOCK, None]).ravel()
    return partial(_multiply, rows, order)


def _multiply(rows: Adjacency, order: Indices, vector: Floats) -> Floats:
    product = np.empty(len(order))
    multiply_blocks = partial(_multiply_blocks, *rows, order, vector, product)
    with team(multiply_blocks, 4 * len(rows.neighbors)) as board:
        multiply_blocks(board, LEADER)
    return product


def dot(first: Floats, second: Floats) -> float:
    # BLAS would add in an order that depends on its threads.
    return float(np.einsum("i,i", first, second))


def length(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))


@kernel()
def add_multiple(total: Out[Floats], factor: float, vector: Floats) -> None:
    for item in range(len(total)):
        total[item] += factor * vector[item]


@kernel()
def _multiply_blocks(
    offsets: Indices,
    neighbors: Indices,
    weights: Floats,
    order: Indices,
    vector: Floats,
    product: Out[Floats],
    board: Out[Integers],
    member: int,
) -> None:
    if member == LEADER:
        post(board, 0, len(order) // _BLOCK + 1)
    block = first_task(board, member)
    while block >= 0:
        for row in order[block * _BLOCK : (block + 1) * _BLOCK]:
            total = 0.0
            if len(weights):
                for entry in range(offsets[row], offsets[row + unsigned(1)]):
                    total += vector[neighbors[entry]] * weights[entry]
            else:
                for entry in range(offsets[row], offsets[row + unsigned(1)]):
                    total += vector[neighbors[entry]]
            product[row] = total
        block = next_task(board, member)
