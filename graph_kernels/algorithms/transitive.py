"""The transitive closure, and the transitive reduction of a graph without cycles.

The reduction keeps an edge unless its target can be reached from one of the source's other successors. What
each node reaches is a set of bits, built in reverse topological order for one block of targets at a time
(Goralčíková and Koubek, "A reduct-and-closure algorithm for graphs", 1979).
"""

import numpy as np

from graph_kernels.algorithms.topological_order import topological_order
from graph_kernels.arrays import NO_INDEX, Bytes, Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners
from graph_kernels.graph.projection import SUCCESSORS
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel

# One cache line for each node.
_WORDS = 8
_BLOCK = 64 * _WORDS


def transitive_reduction(graph: Graph) -> tuple[Indices, Indices]:
    """Sources and targets."""
    nodes = topological_order(graph).nodes
    places = np.empty(graph.num_nodes, np.uint32)
    places[nodes] = np.arange(graph.num_nodes)
    ordered = Graph(graph.names, places[graph.sources], places[graph.targets], "directed", "asymmetric")
    rows = adjacency(ordered, SUCCESSORS)
    kept = np.flatnonzero(_irreplaceable(rows))
    return nodes[owners(rows)[kept]], nodes[rows.neighbors[kept]]


@kernel()
def reachable_pairs(rows: Adjacency, undirected: bool, most: int) -> tuple[Indices, Indices]:
    """The first `most` pairs that a path joins. A node on a directed cycle is paired with itself.

    If `undirected`, each pair of different nodes comes once.
    """
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    sources = np.empty(most, np.uint32)
    targets = np.empty(most, np.uint32)
    count = 0
    last_reached_from = np.full(num_nodes, NO_INDEX, np.uint32)
    queue = np.empty(num_nodes + 1, np.uint32)
    for source in range(num_nodes):
        queue[0] = source
        start = 0
        end = 1
        while start < end <= num_nodes:
            node = queue[start]
            start += 1
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                if last_reached_from[neighbor] == source:
                    continue
                last_reached_from[neighbor] = source
                queue[end] = neighbor
                end += 1
                if undirected and neighbor <= source:
                    continue
                if count == most:
                    return sources, targets
                sources[count] = source
                targets[count] = neighbor
                count += 1
    return sources[:count], targets[:count]


@kernel()
def _irreplaceable(rows: Adjacency) -> Bytes:
    """Marks entries, in a graph whose edges all run from a lower node to a higher."""
    offsets, neighbors, _ = rows
    num_nodes = len(offsets) - 1
    marks = np.zeros(len(neighbors), np.uint8)
    reached = np.empty((num_nodes, _WORDS), np.int64)
    reaches_any = np.zeros(num_nodes, np.uint8)
    bits = np.empty(_WORDS, np.int64)
    for low in range(0, num_nodes, _BLOCK):
        high = min(low + _BLOCK, num_nodes)
        for node in range(high - 1, -1, -1):
            bits[:] = 0
            is_live = False
            # A successor can be reached only through lower ones, which come before it.
            for entry in range(offsets[unsigned(node)], offsets[unsigned(node + 1)]):
                neighbor = neighbors[entry]
                if neighbor >= high:
                    break
                if neighbor >= low:
                    word, bit = divmod(signed(neighbor) - low, 64)
                    marks[entry] = not bits[word] >> bit & 1
                    bits[word] |= 1 << bit
                    is_live = True
                if reaches_any[neighbor]:
                    for word in range(_WORDS):
                        bits[word] |= reached[neighbor, word]
                    is_live = True
            reaches_any[unsigned(node)] = is_live
            if is_live:
                for word in range(_WORDS):
                    reached[unsigned(node), word] = bits[word]
    return marks
