"""Cycles that visit no node twice, each found once. A self-loop is a cycle of one edge.

A cycle opens with its edge of least rank. For plain cycles, parallel edges are one, and the edges of hubs
rank first, so that later searches pass the hubs by (Chiba and Nishizeki, 1985). For cycles in time, every
edge counts and ranks by its time.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.biconnectivity import biconnectivity
from graph_kernels.algorithms.circuits import Circuits, Course, Lanes, Openings, circuits
from graph_kernels.algorithms.strong_components import strong_components
from graph_kernels.arrays import NO_INDEX, Indices, Integers
from graph_kernels.graph.adjacency import adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import logical_edges
from graph_kernels.graph.indexing import group_edges
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.times import Times
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel

# Odd, so that multiplying by it shuffles the 32-bit numbers.
_SHUFFLE = np.uint32(0x9E37_79B1)


class CycleCourse(NamedTuple):
    course: Course
    # By rank, the edges' positions in the graph.
    positions: Integers


class _Ranked(NamedTuple):
    positions: Integers
    tails: Indices
    heads: Indices
    # The ranks that can open a cycle.
    opening: Indices


def plain_course(graph: Graph, *, undirected: bool) -> CycleCourse:
    key = "cycle-ranks-both" if undirected else "cycle-ranks-out"
    positions, tails, heads, opening = graph.derived.get(key, _Ranked, lambda: _by_hubs(graph, undirected))
    openings = Openings(tails[opening], heads[opening], opening, opening + 1, np.full(len(opening), NO_INDEX))
    lanes = _lanes(graph.num_nodes, tails, heads, undirected)
    return CycleCourse(Course(*lanes, openings, opening[:0]), positions)


def timed_course(graph: Graph, times: Times, *, undirected: bool) -> CycleCourse:
    """Each edge is later than the one before, and the last is within the first's deadline."""
    positions = _candidates(graph, undirected)
    positions = positions[times.is_known[positions]]
    positions = positions[np.argsort(times.values[positions], kind="stable")]
    rising = times.values[positions]
    successors = np.searchsorted(rising, rising, "right").astype(np.uint32)
    ceilings = np.searchsorted(rising, times.deadlines[positions], "right").astype(np.uint32)
    forward, backward = _lanes(
        graph.num_nodes, graph.sources[positions], graph.targets[positions], undirected
    )
    roots = np.repeat(np.arange(graph.num_nodes, dtype=np.uint32), np.diff(forward.offsets))
    openings = Openings(roots, *forward[1:], successors[forward.ranks], ceilings[forward.ranks])
    return CycleCourse(Course(forward, backward, openings, successors), positions)


def longest_cycle(course: Course, effort: float) -> Circuits:
    """One cycle with the most edges, or none. Unless the effort runs out, no cycle has more."""
    nodes, ranks = _deep_cycle(course.forward)
    best = Circuits(nodes, ranks, np.array([len(nodes)] if len(nodes) else [], np.int64))
    on_cycles = int(np.count_nonzero(np.diff(course.forward.offsets)))
    while 0 < len(best.nodes) < on_cycles:
        longer = circuits(course, len(best.nodes) + 1, on_cycles, 1, effort, deepen=False)
        if len(longer.sizes):
            best = Circuits(*longer[:3])
        if longer.stopped_by is None:
            break
        # Starting again costs a pass over the nodes.
        effort = longer.effort_left - len(course.forward.offsets)
        if effort <= 0 and len(best.nodes) < on_cycles:
            return best._replace(stopped_by="effort")
    return best


def _candidates(graph: Graph, undirected: bool) -> Integers:
    """The positions of the edges that lie on some cycle."""
    if undirected:
        labels = biconnectivity(adjacency(graph, Projection("both", "sum", weighted=False))).pieces
    else:
        labels = strong_components(graph).labels
    edges = logical_edges(graph, undirected=undirected)
    return edges.compress((labels[graph.sources] == labels[graph.targets])[edges])


def _by_hubs(graph: Graph, undirected: bool) -> _Ranked:
    positions = _candidates(graph, undirected)
    tails, heads = graph.sources[positions], graph.targets[positions]
    degrees = np.bincount(tails, minlength=graph.num_nodes) + np.bincount(heads, minlength=graph.num_nodes)
    # Ties are shuffled, or a long chain in its own order would be searched from each node to its end.
    ties = np.arange(graph.num_nodes, dtype=np.uint32) * _SHUFFLE
    places = np.empty(graph.num_nodes, np.int64)
    places[np.argsort(ties - (degrees << 32))] = np.arange(graph.num_nodes)
    returns = places[heads] < places[tails]
    early, late = np.where(returns, heads, tails), np.where(returns, tails, heads)
    if undirected:
        tails, heads, returns = early, late, np.zeros_like(returns)
    keys = places[early] << 32 | returns.astype(np.int64) << 31 | places[late]
    _, firsts = np.unique(keys, return_index=True)
    opening = np.flatnonzero(~returns[firsts]).astype(np.uint32)
    return _Ranked(positions[firsts], tails[firsts], heads[firsts], opening)


def _lanes(num_nodes: int, tails: Indices, heads: Indices, undirected: bool) -> tuple[Lanes, Lanes]:
    """Forward and backward, for edges given in order of rank."""

    def grouped(rows: Indices, neighbors: Indices) -> Lanes:
        offsets, places = group_edges(rows, num_nodes)
        return Lanes(offsets, neighbors[places], places)

    if not undirected:
        return grouped(tails, heads), grouped(heads, tails)
    kept = np.flatnonzero(np.column_stack([np.ones(len(tails), np.bool_), tails != heads]))
    ends = np.column_stack([tails, heads]).ravel()
    lanes = grouped(ends[kept], ends[kept ^ 1])
    lanes = lanes._replace(ranks=(kept[lanes.ranks] >> 1).astype(np.uint32))
    return lanes, lanes


@kernel()
def _deep_cycle(forward: Lanes) -> tuple[Indices, Indices]:
    """The longest cycle that one edge closes in a depth-first forest. There is one if there is any cycle."""
    offsets, neighbors, ranks = forward
    num_nodes = len(offsets) - 1
    # 0 until a node is reached, and NO_INDEX once it is left.
    depths = np.zeros(num_nodes, np.uint32)
    parents = np.empty(num_nodes, np.uint32)
    parent_ranks = np.full(num_nodes, NO_INDEX, np.uint32)
    # Rows are read from the end, which leaves the hubs as ways out of what would be dead ends.
    cursors = offsets[1:].copy()
    length = closing_node = closing_entry = 0
    for root in range(num_nodes):
        if depths[root]:
            continue
        node = parents[root] = root
        depths[root] = 1
        while depths[root] != NO_INDEX:
            entry = signed(cursors[node]) - 1
            if entry < offsets[node]:
                depths[node] = NO_INDEX
                node = signed(parents[node])
                continue
            cursors[node] = entry
            neighbor = signed(neighbors[entry])
            closed = signed(depths[node]) - signed(depths[neighbor]) + 1
            if not depths[neighbor]:
                depths[neighbor] = closed
                parents[neighbor] = node
                parent_ranks[neighbor] = ranks[entry]
                node = neighbor
            elif closed > length and ranks[entry] != parent_ranks[node]:
                length, closing_node, closing_entry = closed, node, entry
    cycle_nodes = np.empty(length, np.uint32)
    cycle_ranks = np.empty(length, np.uint32)
    if length:
        cycle_nodes[-1] = neighbors[closing_entry]
        cycle_ranks[-1] = ranks[closing_entry]
    for step in range(length - 2, -1, -1):
        cycle_nodes[step] = closing_node
        cycle_ranks[step] = parent_ranks[closing_node]
        closing_node = signed(parents[closing_node])
    return cycle_nodes, cycle_ranks
