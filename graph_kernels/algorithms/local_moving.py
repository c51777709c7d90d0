"""The first phase of Louvain: nodes move, one at a time, to the neighbouring community that gains most.

A node is looked at again only after a neighbour has moved to a community other than its own (Ozaki, Tezuka
and Inaba, "A Simple Acceleration Method for the Louvain Algorithm", 2016).
"""

import numpy as np

from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel

# A move must beat staying by this share of the node's strength, so that rounding never moves a node.
_MARGIN = 1e-12


@kernel()
def move_nodes(
    rows: Adjacency,
    strengths: Floats,
    order: Indices,
    penalty: float,
    least_gain: float,
    communities: Out[Indices],
) -> None:
    """Improves `communities`, whose labels are below the number of nodes.

    Joining a community gains the weight of the node's edges to it, less `penalty` times the product of their
    strengths. Sweeps follow `order`, and stop after one that gains no more than `least_gain` in all.
    """
    offsets, neighbors, weights = rows
    num_nodes = len(strengths)
    # Interleaved, since they are read together: the weight from the current node to each community, and that
    # community's strength.
    table = np.zeros(2 * num_nodes, np.float64)
    links = table[0::2]
    community_strengths = table[1::2]
    for start in range(num_nodes):
        community_strengths[communities[start]] += strengths[start]
    active = np.ones(num_nodes, np.uint8)
    # The communities whose link is above zero.
    linked = np.empty(num_nodes + 1, np.uint32)
    sweep_gain = np.inf
    while sweep_gain > least_gain:
        sweep_gain = 0.0
        for node in order:
            if not active[node]:
                continue
            num_linked = 0
            for entry in range(offsets[node], offsets[node + 1]):
                prefetch(communities, item_ahead(neighbors, entry))
                neighbor = neighbors[entry]
                if neighbor == node:
                    continue
                community = communities[neighbor]
                weight = weights[entry] if len(weights) else 1.0
                # Always written, and kept by advancing the count: a branch here would be mispredicted.
                linked[unsigned(num_linked)] = community
                num_linked += (links[community] == 0) & (weight > 0)
                links[community] += weight

            current = communities[node]
            strength = strengths[node]
            cost = penalty * strength
            staying = links[current] - cost * (community_strengths[current] - strength)
            best = signed(current)
            best_gain = staying + _MARGIN * strength
            for position in range(num_linked):
                community = linked[position]
                gain = links[community] - cost * community_strengths[community]
                links[community] = 0.0
                best += (signed(community) - best) * (gain > best_gain)
                best_gain = max(best_gain, gain)
            if best != current:
                communities[node] = best
                community_strengths[current] -= strength
                community_strengths[best] += strength
                sweep_gain += best_gain - staying
                for entry in range(offsets[node], offsets[node + 1]):
                    active[neighbors[entry]] |= communities[neighbors[entry]] != best
            active[node] = 0
