"""Minimum cuts, for capacities of zero or more: between two nodes, and of a whole undirected graph.

For the global cut, nodes join a sink one by one, each first sending it as much flow as the lightest cut yet
would pass (Hao and Orlin, "A faster algorithm for finding the minimum cut in a directed graph", 1994). A node
that cannot has found a lighter cut. Taken in a shuffled order the sink's nodes are soon everywhere, so each
search stays near its start, even in the regular graphs that defeat contraction.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.maximum_flow import OUTWARD, Flow, Network, augment, network_of
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.arrays import NO_INDEX, Floats, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners, total_weight, weights_at
from graph_kernels.graph.lookup import ranges
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel, subroutine


class Cut(NamedTuple):
    """Merged edges, each running from the near side to the far."""

    sources: Indices
    targets: Indices
    capacities: Floats
    # Whether each node is on the near side.
    is_near: np.ndarray


def cut_of(graph: Graph, projection: Projection, flow: Flow) -> Cut:
    """The cut that a maximum flow fills. The near side is the source's."""
    if flow.sign > 0:
        return _leaving(adjacency(graph, projection), flow.side)
    backwards = _leaving(adjacency(graph, projection.reversed()), flow.side)
    return Cut(backwards.targets, backwards.sources, backwards.capacities, ~backwards.is_near)


def global_minimum_cut(graph: Graph, projection: Projection) -> Cut:
    """Of two or more nodes, with edges followed both ways."""
    groups = weak_components(graph).labels
    side = (
        np.flatnonzero(groups == groups.max())
        if groups.any()
        else _lightest_side(network_of(graph, projection))
    )
    return _leaving(adjacency(graph, projection), side)


def _leaving(rows: Adjacency, side: np.ndarray) -> Cut:
    is_near = np.zeros(len(rows.offsets) - 1, np.bool_)
    is_near[side] = True
    starts = rows.offsets[side].astype(np.int64)
    lengths = rows.offsets[side + 1] - starts
    entries = ranges(starts, lengths)
    crosses = ~is_near[rows.neighbors[entries]]
    entries = entries[crosses]
    sources = np.repeat(side.astype(np.uint32), lengths)[crosses]
    return Cut(sources, rows.neighbors[entries], weights_at(rows.weights, entries), is_near)


def _lightest_side(network: Network) -> np.ndarray:
    """Of a connected graph."""
    rows = Adjacency(*network[:3])
    tails = owners(rows)
    degrees = np.bincount(tails, np.where(tails == rows.neighbors, 0, rows.weights))
    lightest = np.array([degrees.argmin()])
    # Hubs tend to go first, so that later searches end at them and do not read their rows.
    order = np.argsort(np.random.default_rng(0).random(len(degrees)) / np.diff(rows.offsets))
    side = _lighter_side(network, order, total_weight(degrees[lightest]))
    return side if len(side) else lightest


@subroutine
def _trace(parents: Indices, parent_entries: Indices, node: int, entry: int, steps: Out[Integers]) -> int:
    """Writes the steps from an entry back to the root of its search, and returns their number."""
    steps[0] = (signed(node), signed(entry), 1)
    count = 1
    while parents[node] != node:
        steps[count] = (signed(parents[node]), signed(parent_entries[node]), 1)
        count += 1
        node = parents[node]
    return count


@kernel()
def _lighter_side(network: Network, order: Integers, bound: float) -> Indices:
    """One side of a minimum cut if that is lighter than `bound`, and otherwise nothing."""
    offsets, neighbors, capacities = network[:3]
    num_nodes = len(order)
    # What earlier nodes sent may stay, since it now runs from the sink to the sink.
    flows = np.zeros(len(neighbors))
    openings = network.openings.copy()
    in_sink = np.zeros(num_nodes, np.uint8)
    parents = np.full(num_nodes, NO_INDEX, np.uint32)
    parent_entries = np.empty(num_nodes, np.uint32)
    queue = np.empty(num_nodes, np.uint32)
    steps = np.empty((num_nodes, 3), np.int64)
    side = np.empty(0, np.uint32)
    in_sink[order[0]] = 1
    for root in order[1:]:
        sent = 0.0
        arrived = True
        while sent < bound and arrived:
            queue[0] = parents[root] = root
            start = 0
            end = level_end = 1
            arrived = False
            # One breadth-first search, as far as the end of the first level that touches the sink.
            while start < level_end and sent < bound:
                node = queue[start]
                start += 1
                for entry in range(offsets[node], offsets[node + 1]):
                    neighbor = neighbors[entry]
                    if not openings[entry] & OUTWARD or parents[neighbor] != NO_INDEX:
                        continue
                    if not in_sink[neighbor]:
                        parents[neighbor] = node
                        parent_entries[neighbor] = entry
                        queue[end] = neighbor
                        end += 1
                        continue
                    arrived = True
                    count = _trace(parents, parent_entries, node, entry, steps)
                    amount = augment(network, flows, openings, steps[:count])
                    sent += amount
                    if sent >= bound or amount == 0:
                        break
                if start == level_end and not arrived:
                    level_end = end
            if not arrived:
                weight = 0.0
                for node in queue[:end]:
                    for entry in range(offsets[node], offsets[node + 1]):
                        weight += capacities[entry] * (parents[neighbors[entry]] == NO_INDEX)
                if weight < bound:
                    bound = weight
                    side = queue[:end].copy()
                    # The rounding in larger flows could swamp the new bound.
                    flows[:] = 0.0
                    openings[:] = network.openings
            for position in range(end):
                parents[queue[position]] = NO_INDEX
        in_sink[root] = 1
    return side
