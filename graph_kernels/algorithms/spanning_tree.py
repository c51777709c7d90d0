"""The edges of a minimum or maximum spanning forest, whatever their direction. Ties go to the earlier edge.

Borůvka's algorithm (1926), which needs no sort: each tree takes its lightest edge, and the trees so joined
become the next round's nodes. The lightest edges go first, by themselves, after which most of the others lie
within a tree and are dropped unread (Osipov, Sanders and Singler, "The Filter-Kruskal Minimum Spanning Tree
Algorithm", 2009).
"""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Bytes, Floats, Indices, Integers, Out
from graph_kernels.graph.container import Graph
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel, subroutine

_SAMPLES = 1024


def spanning_forest(graph: Graph, *, weighted: bool, maximum: bool) -> Integers:
    """The edges' positions, rising."""
    keys = graph.weights if weighted and graph.weights is not None else np.arange(float(graph.num_edges))
    sign = -1.0 if maximum else 1.0
    bounds = [np.inf]
    if graph.num_edges > 3 * graph.num_nodes:
        sample = np.sort(sign * keys[:: graph.num_edges // _SAMPLES + 1])
        bounds.insert(0, sample[len(sample) * graph.num_nodes // graph.num_edges])
    trees = np.arange(graph.num_nodes, dtype=np.uint32)
    chosen = np.zeros(graph.num_edges, np.uint8)
    for stage, up_to in enumerate(bounds):
        _join_trees(graph.sources, graph.targets, keys, sign, up_to, stage > 0, trees, chosen)
    return np.flatnonzero(chosen.view(np.bool_))


@subroutine
def _lightest_edges(num_trees: int, firsts: Indices, seconds: Indices, keys: Floats, count: int) -> Indices:
    lightest = np.full(num_trees, NO_INDEX, np.uint32)
    least_keys = np.full(num_trees, np.inf)
    for edge in range(count):
        key = keys[edge]
        for tree in (firsts[edge], seconds[edge]):
            # By arithmetic, since a branch on the comparison would be mispredicted.
            lightest[tree] += (edge - lightest[tree]) * (key < least_keys[tree])
            least_keys[tree] = min(least_keys[tree], key)
    return lightest


@subroutine
def _merge(
    lightest: Indices, firsts: Indices, seconds: Indices, positions: Indices, chosen: Out[Bytes]
) -> tuple[Indices, int]:
    """Joins each tree along its lightest edge. Returns the trees' new numbers, and how many those are."""
    parents = np.empty(len(lightest), np.uint32)
    numbers = np.empty(len(lightest), np.uint32)
    for tree in range(len(lightest)):
        edge = lightest[tree]
        parents[tree] = tree
        if edge != NO_INDEX:
            parents[tree] = firsts[edge] ^ seconds[edge] ^ tree
            chosen[positions[edge]] = 1
    num_roots = 0
    for tree in range(len(parents)):
        # Of two trees that chose each other, the first becomes the root.
        is_root = parents[parents[tree]] == tree
        parents[tree] += (tree - parents[tree]) * is_root
        numbers[tree] = num_roots
        num_roots += is_root
    # Each pass at least halves every path to a root.
    moved = True
    while moved:
        moved = False
        for tree in range(len(parents)):
            ancestor = parents[parents[parents[tree]]]
            parents[tree] = ancestor
            moved |= parents[ancestor] != ancestor
    for tree in range(len(parents)):
        parents[tree] = numbers[parents[tree]]
    return parents, num_roots


@kernel()
def _join_trees(
    sources: Indices,
    targets: Indices,
    weights: Floats,
    sign: float,
    up_to: float,
    resumed: bool,
    trees: Out[Indices],
    chosen: Out[Bytes],
) -> None:
    """Adds the edges whose signed weights are within the bound. `trees` gives each node's tree."""
    firsts = np.empty(len(sources), np.uint32)
    seconds = np.empty(len(sources), np.uint32)
    positions = np.empty(len(sources), np.uint32)
    keys = np.empty(len(sources), np.float64)
    count = 0
    for edge in range(len(sources)):
        first = sources[edge]
        second = targets[edge]
        if resumed:
            first = trees[first]
            second = trees[second]
        key = sign * weights[edge]
        # Always written, and kept by advancing the count.
        slot = unsigned(count)
        firsts[slot] = first
        seconds[slot] = second
        positions[slot] = edge
        keys[slot] = key
        count += (first != second) & (key <= up_to)
    num_trees = len(trees)
    while count:
        lightest = _lightest_edges(num_trees, firsts, seconds, keys, count)
        numbers, num_trees = _merge(lightest, firsts, seconds, positions, chosen)
        if up_to < np.inf:
            for node in range(len(trees)):
                trees[node] = numbers[trees[node]]
        kept = 0
        for edge in range(count):
            first = numbers[firsts[edge]]
            second = numbers[seconds[edge]]
            slot = unsigned(kept)
            firsts[slot] = first
            seconds[slot] = second
            positions[slot] = positions[edge]
            keys[slot] = keys[edge]
            kept += first != second
        count = kept
