"""The strongly connected components: groups in which every node has a path to every other.

The Multistep method (Slota, Rajamanickam and Madduri, "BFS and Coloring-based Parallel Algorithms for
Strongly Connected Components and Related Problems", 2014). The nodes that a hub both reaches and is reached
from are its component, usually the giant one, and two breadth-first searches find them without reading most
edges. A node with no way in or no way out is a component by itself. Tarjan's algorithm ("Depth-First Search
and Linear Graph Algorithms", 1972) takes the rest, on an explicit stack.
"""

import numpy as np

from graph_kernels.algorithms.breadth_first import hop_counts
from graph_kernels.algorithms.partition import Partition, partition_from
from graph_kernels.algorithms.weak_components import weak_components
from graph_kernels.arrays import NO_INDEX, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import PREDECESSORS, SUCCESSORS
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel

# A node's rank is 0 until the search reaches it. A finished node's is too high to lower any other.
_FINISHED = NO_INDEX


def strong_components(graph: Graph) -> Partition:
    if not graph.num_edges or SUCCESSORS.canonical(graph) == PREDECESSORS.canonical(graph):
        # Every edge can be followed both ways.
        return weak_components(graph)
    forward = adjacency(graph, SUCCESSORS)
    backward = adjacency(graph, PREDECESSORS)
    hub = _hub(forward.offsets, backward.offsets)
    from_hub = hop_counts(forward, backward, hub)
    to_hub = hop_counts(backward, forward, hub)
    labels, ranks = _settle_easy_nodes(forward.offsets, backward.offsets, hub, from_hub, to_hub)
    _tarjan(forward, labels, ranks)
    return partition_from(labels)


@kernel()
def _hub(offsets: Indices, in_offsets: Indices) -> int:
    hub = 0
    most_paths = 0.0
    for node in range(len(offsets) - 1):
        paths = float(offsets[node + 1] - offsets[node]) * float(in_offsets[node + 1] - in_offsets[node])
        if paths > most_paths:
            most_paths = paths
            hub = node
    return hub


@kernel()
def _settle_easy_nodes(
    offsets: Indices, in_offsets: Indices, hub: int, from_hub: Floats, to_hub: Floats
) -> tuple[Indices, Indices]:
    labels = np.empty(len(from_hub), np.uint32)
    ranks = np.empty(len(from_hub), np.uint32)
    for node in range(len(labels)):
        with_hub = from_hub[node] + to_hub[node] < np.inf
        alone = (offsets[node] == offsets[node + 1]) | (in_offsets[node] == in_offsets[node + 1])
        labels[node] = hub if with_hub else node
        ranks[node] = _FINISHED if with_hub | alone else 0
    return labels, ranks


@kernel()
def _tarjan(forward: Adjacency, labels: Out[Indices], ranks: Out[Indices]) -> None:
    """Labels each unfinished node with the first node that the search reached in its component."""
    offsets, neighbors, _ = forward
    num_nodes = len(labels)
    # Reached nodes whose component is still open. A node's rank is its height on this stack.
    open_nodes = np.empty(num_nodes, np.uint32)
    height = 0
    # What a recursive search would keep in each frame.
    path_nodes = np.empty(num_nodes, np.uint32)
    path_entries = np.empty(num_nodes, np.uint32)
    path_lowest = np.empty(num_nodes, np.uint32)
    for root in range(num_nodes):
        if ranks[root]:
            continue
        depth = 0
        node = np.uint32(root)
        entry = signed(offsets[node])
        lowest = _FINISHED
        while True:
            if not ranks[node]:
                open_nodes[height] = node
                height += 1
                ranks[node] = height
            end = offsets[node + 1]
            while entry < end and ranks[neighbors[entry]]:
                lowest = min(lowest, ranks[neighbors[entry]])
                entry += 1
            if entry < end:
                path_nodes[depth] = node
                path_entries[depth] = entry + 1
                path_lowest[depth] = lowest
                depth += 1
                node = neighbors[entry]
                entry = signed(offsets[node])
                lowest = _FINISHED
                continue
            rank = ranks[node]
            if lowest >= rank:
                while height >= rank:
                    height -= 1
                    labels[open_nodes[height]] = node
                    ranks[open_nodes[height]] = _FINISHED
            if depth == 0:
                break
            depth -= 1
            node = path_nodes[depth]
            entry = signed(path_entries[depth])
            lowest = min(lowest, path_lowest[depth])
