"""The first phase of Louvain: nodes move, one at a time, to the neighbouring community that gains most.

A node is looked at again only after a neighbour has moved to a community other than its own (Ozaki, Tezuka
and Inaba, "A Simple Acceleration Method for the Louvain Algorithm", 2016).
"""

import numpy as np

from graph_kernels.algorithms.gains import best_group
from graph_kernels.algorithms.modularity import Level
from graph_kernels.algorithms.sweeps import WAITING, all_waiting, settle_by_blocks, visiting_order
from graph_kernels.arrays import Bytes, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import BEYOND_CACHE, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel

# A move must beat staying by this share of the node's strength, so that rounding never moves a node.
_MARGIN = 1e-12
# Sweeps end after one that makes no more than this share of all the gains so far. A large level, whose sweeps
# are costly, ends sooner and leaves the rest to the smaller levels that follow.
_LEAST_SHARE = 1e-7
_LEAST_SHARE_WHEN_LARGE = 0.02
_LARGE_LEVEL = 100_000
_FURTHER = 32


def move_nodes(
    level: Level, starts: Indices | None, penalty: float, gained: float, random: np.random.Generator
) -> tuple[Indices, float]:
    """Each node's community, improved from `starts`, or from one of its own. Labels are node numbers.

    Joining a community gains the weight of the node's edges to it, less `penalty` times the product of their
    strengths. Also returns `gained` with these moves' gains added.
    """
    rows, strengths = level
    num_nodes = len(strengths)
    communities = np.arange(num_nodes, dtype=np.uint32) if starts is None else starts.copy()
    # Side by side, since they are read together: each community's link to the current node, and its strength.
    table = np.zeros(2 * num_nodes)
    table[1::2] = strengths if starts is None else np.bincount(starts, strengths, num_nodes)
    least_share = _LEAST_SHARE_WHEN_LARGE if len(rows.neighbors) > _LARGE_LEVEL else _LEAST_SHARE

    def settle(order: Indices, states: Bytes, gained: float) -> float:
        return _sweep(rows, strengths, order, penalty, gained, least_share, states, table, communities)

    if starts is None:
        return communities, settle_by_blocks(rows, random, gained, settle)
    # Blocks would share the strength of a community that spans them.
    return communities, settle(visiting_order(num_nodes, random), all_waiting(num_nodes), gained)


@kernel()
def _sweep(
    rows: Adjacency,
    strengths: Floats,
    order: Indices,
    penalty: float,
    gained: float,
    least_share: float,
    states: Out[Bytes],
    table: Out[Floats],
    communities: Out[Indices],
) -> float:
    offsets, neighbors, weights = rows
    links = table[0::2]
    community_strengths = table[1::2]
    # The community of each neighbour in turn.
    heard = np.empty(len(order), np.uint32)
    sweep_gain = np.inf
    while sweep_gain > least_share * gained:
        sweep_gain = 0.0
        for node in order:
            if states[node] != WAITING:
                continue
            start = signed(offsets[node])
            degree = signed(offsets[node + 1]) - start
            if len(communities) > BEYOND_CACHE:
                # For the nodes that follow: first their neighbours' communities, and then those ones' links.
                for entry in range(start, start + degree):
                    prefetch(communities, item_ahead(neighbors, entry + _FURTHER))
                    prefetch(table, 2 * signed(communities[item_ahead(neighbors, entry)]))
            # A pass of its own, so that the next one knows in good time where it will write.
            for position in range(degree):
                heard[position] = communities[neighbors[unsigned(start + position)]]
                prefetch(table, 2 * signed(heard[position]))
            for position in range(degree):
                entry = unsigned(start + position)
                if neighbors[entry] != node:
                    links[heard[position]] += weights[entry] if len(weights) else 1.0

            current = communities[node]
            strength = strengths[node]
            cost = penalty * strength
            staying = links[current] - cost * (community_strengths[current] - strength)
            to_beat = staying + _MARGIN * strength
            best, gain = best_group(heard, degree, links, community_strengths, cost, current, to_beat)
            if best != current:
                communities[node] = best
                community_strengths[current] -= strength
                community_strengths[unsigned(best)] += strength
                sweep_gain += gain - staying
                for position in range(degree):
                    states[neighbors[unsigned(start + position)]] |= WAITING * (heard[position] != best)
            states[node] = 0
        gained += sweep_gain
    return gained
