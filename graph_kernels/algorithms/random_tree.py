"""A random spanning forest, each with a chance in proportion to the product of its weights.

Wilson ("Generating Random Spanning Trees More Quickly than the Cover Time", 1996): from each node in turn,
walk at random until the forest is met, and add the walk with its loops erased. Remembering only the last
exit from each node erases them.
"""

import numpy as np

from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel


@kernel()
def random_forest(rows: Adjacency, roots: Indices, seed: int, max_steps: int) -> Indices:
    """Each node's parent, a root being its own; empty if the walks need more than `max_steps`.

    `roots` holds one node of each component, and the weights are positive.
    """
    offsets, neighbors, weights = rows
    num_nodes = len(offsets) - 1
    np.random.seed(seed)
    # Running totals within each row, scaled so that they cannot overflow.
    totals = weights / weights.max() if len(weights) else np.empty(0)
    for row in range(num_nodes if len(weights) else 0):
        for entry in range(signed(offsets[row]) + 1, signed(offsets[row + 1])):
            totals[entry] += totals[entry - 1]
    parents = np.empty(num_nodes, np.uint32)
    in_forest = np.zeros(num_nodes, np.uint8)
    for root in roots:
        parents[root] = root
        in_forest[root] = 1
    for start in range(num_nodes):
        node = start
        while not in_forest[node]:
            max_steps -= 1
            if max_steps < 0:
                return parents[:0]
            first = signed(offsets[node])
            last = signed(offsets[node + 1]) - 1
            if len(weights):
                step = signed(np.searchsorted(totals[first:last], np.random.random() * totals[last], "right"))
            else:
                step = int(np.random.random() * (last - first + 1))
            parents[node] = neighbors[first + step]
            node = signed(parents[node])
        node = start
        while not in_forest[node]:
            in_forest[node] = 1
            node = signed(parents[node])
    return parents
