"""A four-way min-heap of nodes by cost, in two arrays whose size the caller keeps.

A node whose cost falls is pushed again, and the caller skips the stale entry when it surfaces.
"""

import numpy as np

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import subroutine

_WIDTH = 4


@subroutine
def new_heap(capacity: int) -> tuple[Floats, Indices]:
    """Pages that the heap never grows into are never touched, so a generous capacity is free."""
    return np.empty(capacity + _WIDTH, np.float64), np.empty(capacity + _WIDTH, np.uint32)


@subroutine
def push(keys: Out[Floats], nodes: Out[Indices], size: int, key: float, node: int) -> int:
    """Returns the new size."""
    # Infinite keys past the end let `pop` compare four children without counting them.
    for padding in range(1, _WIDTH):
        keys[unsigned(size + padding)] = np.inf
    slot = size
    while slot > 0:
        parent = (slot - 1) >> 2
        if keys[unsigned(parent)] <= key:
            break
        keys[unsigned(slot)] = keys[unsigned(parent)]
        nodes[unsigned(slot)] = nodes[unsigned(parent)]
        slot = parent
    keys[unsigned(slot)] = key
    nodes[unsigned(slot)] = node
    return size + 1


@subroutine
def pop(keys: Out[Floats], nodes: Out[Indices], size: int) -> int:
    """Removes the least entry, which is at index 0, and returns the new size."""
    size -= 1
    key = keys[unsigned(size)]
    node = nodes[unsigned(size)]
    keys[unsigned(size)] = np.inf
    slot = 0
    while _WIDTH * slot + 1 < size:
        first = _WIDTH * slot + 1
        # A tournament by arithmetic: a branch on which child is least would be mispredicted.
        left = first + (keys[unsigned(first + 1)] < keys[unsigned(first)])
        left_key = min(keys[unsigned(first)], keys[unsigned(first + 1)])
        right = first + 2 + (keys[unsigned(first + 3)] < keys[unsigned(first + 2)])
        right_key = min(keys[unsigned(first + 2)], keys[unsigned(first + 3)])
        child = left ^ ((left ^ right) & -signed(right_key < left_key))
        least = min(left_key, right_key)
        if key <= least:
            break
        keys[unsigned(slot)] = least
        nodes[unsigned(slot)] = nodes[unsigned(child)]
        slot = child
    if size:
        keys[unsigned(slot)] = key
        nodes[unsigned(slot)] = node
    return size
