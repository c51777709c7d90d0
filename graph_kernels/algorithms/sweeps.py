"""The order in which nodes are swept, and the share of the sweeping that threads can do side by side.

The nodes are cut into a few blocks of consecutive numbers. Where neighbours have near numbers, as on roads
and meshes, few nodes have a neighbour in another block. The others settle first, each block by itself. Blocks
depend on the graph alone and never read each other's nodes, so the outcome is the same on any number of
threads.
"""

import math
from collections.abc import Callable

import numpy as np

from graph_kernels.arrays import Bytes, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads

# Bits of a node's state. A sweep visits the nodes whose state is WAITING and nothing else.
WAITING = 1
_ON_BORDER = 2

_SHUFFLED_RUNS = 1024
# A square mesh gets a pair of blocks for every so many rows, so few of its nodes lie on a border.
_ROWS_IN_A_PAIR = 128
_SAMPLES = 256
# Blocks are of use if no more than this share of the edges joins two of them.
_MOST_CROSSING = 0.1
# What settling costs, in passes over the edges.
_PASSES = 10


def visiting_order(num_nodes: int, random: np.random.Generator) -> Indices:
    """Runs of consecutive nodes in random order. Shuffling single nodes would defeat the cache."""
    run = num_nodes // _SHUFFLED_RUNS + 1
    starts = random.permutation(np.arange(0, num_nodes, run, dtype=np.uint32))
    order: Indices = (starts[:, None] + np.arange(run, dtype=np.uint32)).ravel()
    return order[order < num_nodes]


def all_waiting(num_nodes: int) -> Bytes:
    return np.full(num_nodes, WAITING, np.uint8)


def settle_by_blocks(
    rows: Adjacency,
    random: np.random.Generator,
    gained: float,
    settle: Callable[[Indices, Bytes, float], float],
) -> float:
    """Calls `settle(order, states, gained)` for any blocks, and then for all nodes. Rows must be symmetric.

    Each call is given its share of what has been gained, and returns that with its own gain added.
    """
    num_nodes = len(rows.offsets) - 1
    states = all_waiting(num_nodes)
    if size := _block_size(rows):
        _mark_borders(rows, size, states)
        shuffled = visiting_order(size, random)

        def settle_block(first: int) -> float:
            order = shuffled[shuffled < num_nodes - first] + np.uint32(first)
            return settle(order, states, gained * len(order) / num_nodes)

        gained = sum(in_threads(settle_block, range(0, num_nodes, size), _PASSES * len(rows.neighbors)))
        # Now the borders wait, and the rest have settled.
        states //= _ON_BORDER
    return settle(visiting_order(num_nodes, random), states, gained)


def _block_size(rows: Adjacency) -> int:
    """0 if the graph is too small for blocks, or too many of its edges would cross."""
    num_nodes = len(rows.offsets) - 1
    num_blocks = 2 * (math.isqrt(num_nodes) // _ROWS_IN_A_PAIR)
    if not num_blocks or not len(rows.neighbors):
        return 0
    size = math.ceil(num_nodes / num_blocks)
    entries = np.linspace(0, len(rows.neighbors) - 1, _SAMPLES).astype(np.uint32)
    owners = np.searchsorted(rows.offsets, entries, "right") - 1
    return size if np.mean(owners // size != rows.neighbors[entries] // size) <= _MOST_CROSSING else 0


@kernel()
def _mark_borders(rows: Adjacency, size: int, states: Out[Bytes]) -> None:
    """Each crossing edge marks its far end, which needs no loop over the rows. Its mirror marks the other."""
    offsets, neighbors, _ = rows
    for first in range(0, len(states), size):
        for entry in range(offsets[first], offsets[min(first + size, len(states))]):
            # Unsigned, a neighbour below the block comes out as far above it.
            if unsigned(neighbors[entry] - first) >= unsigned(size):
                states[neighbors[entry]] |= _ON_BORDER
