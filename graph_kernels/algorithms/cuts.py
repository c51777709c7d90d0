"""Minimum cuts, for capacities of zero or more: between two nodes, and of a whole undirected graph.

The global cut is Nagamochi, Ono and Ibaraki's ("Implementing an efficient minimum capacity cut algorithm",
1994). The lightest node bounds the cut; edges that no lighter cut needs are contracted; and so on.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.heap import new_heap, pop, push
from graph_kernels.algorithms.maximum_flow import Flow
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.arrays import Bytes, Floats, Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import merged_graph, owners, total_weight, weights_at
from graph_kernels.graph.lookup import ranges
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel

_SUMS = Projection("both", "sum", weighted=True)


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
    side = np.flatnonzero(groups == groups.max()) if groups.any() else _lightest_side(graph, projection)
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


def _lightest_side(graph: Graph, projection: Projection) -> np.ndarray:
    """Of a connected graph."""
    edges = merged_graph(graph, projection)
    sources, targets = edges.sources, edges.targets
    weights = weights_at(edges.weights, np.arange(edges.num_edges))
    total_weight(weights)
    groups = labels = np.arange(graph.num_nodes, dtype=np.uint32)
    least, side = np.inf, groups[:1].astype(np.int64)
    while (num_groups := int(labels.max()) + 1) > 1 and least > 0:
        apart = labels[sources] != labels[targets]
        sources, targets, weights = labels[sources[apart]], labels[targets[apart]], weights[apart]
        names = graph.names[:num_groups]
        rows = adjacency(Graph(names, sources, targets, "undirected", "single", weights), _SUMS)
        degrees = np.zeros(num_groups)
        for ends in (sources, targets):
            degrees += np.bincount(ends, weights, num_groups)
        if degrees.min() < least:
            least, side = degrees.min(), np.flatnonzero(groups == degrees.argmin())
        joined = np.flatnonzero(_contractible(rows, degrees, least))
        joins = Graph(names, owners(rows)[joined], rows.neighbors[joined], "undirected", "single")
        labels = weak_components(joins).labels
        groups = labels[groups]
    return side


@kernel()
def _contractible(rows: Adjacency, degrees: Floats, bound: float) -> Bytes:
    """Marks at least one entry, such that if any cut is lighter than `bound`, one of the lightest has none.

    Nodes are scanned in order of their attachment to those scanned before. No cut between an edge's ends is
    lighter than the attachment that the edge brings its later end to.
    """
    offsets, neighbors, weights = rows
    marks = np.zeros(len(neighbors), np.uint8)
    attachments = np.zeros(len(degrees))
    scanned = np.zeros(len(degrees), np.uint8)
    keys, nodes = new_heap(len(neighbors) + 1)
    size = push(keys, nodes, 0, 0.0, unsigned(0))
    last_entry = 0
    while size:
        node = nodes[0]
        size = pop(keys, nodes, size)
        if scanned[node]:
            continue
        scanned[node] = 1
        has_leaned = False
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            weight = weights[entry] if len(weights) else 1.0
            # A node may as well side with one neighbour that has half its weight (Padberg and Rinaldi, 1990).
            if not has_leaned and 2 * weight >= degrees[node]:
                marks[entry] = has_leaned = True
            if scanned[neighbor]:
                continue
            # Attachments beyond the bound need no order (Henzinger, Noe and Schulz, 2019).
            if attachments[neighbor] < bound:
                attachments[neighbor] += weight
                size = push(keys, nodes, size, -min(attachments[neighbor], bound), neighbor)
            marks[entry] |= attachments[neighbor] >= bound
            last_entry = signed(entry)
    # This edge completes a node's degree, so only rounding could have left it unmarked.
    marks[last_entry] = 1
    return marks
