"""Communities in which every node's label is one that weighs most among its neighbours.

Nodes take such a label in turn, keeping their own if it is one. Each change adds weight within communities,
so the process ends. A node is looked at again only after a neighbour has taken a label other than its own.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.coloring import greedy_colors
from graph_kernels.algorithms.louvain import visiting_order
from graph_kernels.arrays import Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import in_safe_range, refuse_negative_weights
from graph_kernels.intrinsics import item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel

# A label must beat the node's own by this share, so that rounding never changes one.
_MARGIN = 1e-12
_LOW_BITS = 0xFFFF_FFFF
_SCRAMBLER = 0x2545_F491_4F6C_DD1D


class _Order(NamedTuple):
    nodes: Indices


def semi_synchronous_labels(graph: Graph, projection: Projection) -> Indices:
    """Cordasco and Gargano (2010): the nodes of a colour change together; the highest label wins ties."""
    refuse_negative_weights(graph, projection, "Label propagation")
    rows = in_safe_range(graph, projection)

    def by_color() -> _Order:
        return _Order(np.argsort(greedy_colors(rows), kind="stable").astype(np.uint32))

    # No two nodes of a colour are neighbours, so changing them in turn is changing them together.
    return _propagate(rows, graph.derived.get("color-order", _Order, by_color).nodes, 0)


def asynchronous_labels(graph: Graph, projection: Projection, seed: int) -> Indices:
    """Raghavan, Albert and Kumara (2007): the order of the nodes and the winners of ties are random."""
    refuse_negative_weights(graph, projection, "Label propagation")
    random = np.random.default_rng(seed)
    order = visiting_order(graph.num_nodes, random)
    return _propagate(in_safe_range(graph, projection), order, int(random.integers(1, 2**62)))


@kernel()
def _propagate(rows: Adjacency, order: Indices, salt: int) -> Indices:
    """With a salt of 0 the highest label wins a tie, and otherwise one drawn by hashing."""
    offsets, neighbors, weights = rows
    num_nodes = len(order)
    labels = np.arange(num_nodes, dtype=np.uint32)
    active = np.ones(num_nodes, np.uint8)
    votes = np.zeros(num_nodes, np.float64)
    # The label of each neighbour in turn.
    heard = np.empty(num_nodes, np.uint32)
    has_changed = True
    while has_changed:
        has_changed = False
        for node in order:
            if not active[node]:
                continue
            active[node] = 0
            start = offsets[node]
            degree = signed(offsets[node + 1]) - signed(start)
            current = labels[node]
            agreeing = 0
            for position in range(degree):
                entry = unsigned(signed(start) + position)
                prefetch(labels, item_ahead(neighbors, entry))
                heard[position] = labels[neighbors[entry]]
                agreeing += heard[position] == current
            # A label with half of the votes cannot be beaten, which spares most nodes the count.
            if agreeing * (1 if len(weights) else 2) >= degree:
                continue
            most = 0.0
            for position in range(degree):
                label = heard[position]
                votes[label] += weights[unsigned(signed(start) + position)] if len(weights) else 1.0
                most = max(most, votes[label])
            stays = votes[current] >= most * (1 - _MARGIN)
            scrambler = ((salt + signed(node)) * _SCRAMBLER | 1) if salt else 0
            best_key = 0
            for position in range(degree):
                label = heard[position]
                draw = (signed(label) + 1) * scrambler >> 32 & _LOW_BITS >> 1
                best_key = max(best_key, (draw << 32 | signed(label)) * (votes[label] == most))
                votes[label] = 0.0
            if stays:
                continue
            best = best_key & _LOW_BITS
            labels[node] = best
            has_changed = True
            for position in range(degree):
                active[neighbors[unsigned(signed(start) + position)]] |= heard[position] != best
    return labels
