"""The edges that lie on some cheapest route to a target, found from it backwards, given each node's cost."""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.jit import kernel


class TightEdges(NamedTuple):
    sources: Indices
    targets: Indices
    # For each node met, the next on one such route. The target's is itself.
    onward: Indices


@kernel()
def tight_edges(backward: Adjacency, costs: Floats, target: int, until: int) -> TightEdges:
    """Stops on meeting the node `until`, unless that is -1."""
    offsets, neighbors, weights = backward
    sources = np.empty(len(neighbors), np.uint32)
    targets = np.empty(len(neighbors), np.uint32)
    count = 0
    seen = np.zeros(len(costs), np.uint8)
    stack = np.empty(len(costs), np.uint32)
    onward = np.empty(len(costs), np.uint32)
    seen[target] = 1
    stack[0] = onward[target] = target
    height = 1 if costs[target] < np.inf else 0
    while height and (until < 0 or not seen[until]):
        height -= 1
        node = stack[height]
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            # Below, and not only equal, where Bellman-Ford declined a gain that was mere rounding.
            if costs[neighbor] + (weights[entry] if len(weights) else 1.0) <= costs[node]:
                sources[count] = neighbor
                targets[count] = node
                count += 1
                if not seen[neighbor]:
                    seen[neighbor] = 1
                    onward[neighbor] = node
                    stack[height] = neighbor
                    height += 1
    return TightEdges(sources[:count], targets[:count], onward)
