"""The nodes in an order in which every edge runs forwards, along the direction in which edges are stored.

Kahn's algorithm ("Topological sorting of large networks", 1962): a node joins the queue when the last of its
predecessors leaves it. Nodes on a cycle, or beyond one, never do. A self-loop is a cycle.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.strong_components import strong_components
from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import SUCCESSORS
from graph_kernels.intrinsics import prefetch, unsigned
from graph_kernels.jit import kernel


class TopologicalOrder(NamedTuple):
    """`generations[i]` counts the edges of the longest path that ends at `nodes[i]`, and never falls."""

    nodes: Indices
    generations: Indices


def is_acyclic(graph: Graph) -> bool:
    """False for any undirected graph."""
    return graph.is_directed and len(_kahn(adjacency(graph, SUCCESSORS)).nodes) == graph.num_nodes


def topological_order(graph: Graph) -> TopologicalOrder:
    """Refuses a graph that has none."""
    if not graph.is_directed:
        raise CodedError("NOT_A_DAG", "This needs a directed graph without cycles, and this is undirected.")
    order = _kahn(adjacency(graph, SUCCESSORS))
    if len(order.nodes) < graph.num_nodes:
        raise CodedError(
            "NOT_A_DAG",
            f"This needs a graph without cycles, and {quoted(graph.names[_node_on_cycle(graph)].as_py())} "
            "lies on one. find_cycles lists them, and connectivity_analysis's condensation merges them away.",
        )
    return order


def _node_on_cycle(graph: Graph) -> int:
    labels = strong_components(graph).labels
    return int(graph.sources[np.argmax(labels[graph.sources] == labels[graph.targets])])


@kernel()
def _kahn(forward: Adjacency) -> TopologicalOrder:
    offsets, neighbors, _ = forward
    num_nodes = len(offsets) - 1
    awaited = np.zeros(num_nodes, np.uint32)
    for neighbor in neighbors:
        awaited[neighbor] += 1
    # One spare slot, because each node is written before it is known to be ready.
    queue = np.empty(num_nodes + 1, np.uint32)
    generations = np.empty(num_nodes, np.uint32)
    end = 0
    for node in range(num_nodes):
        queue[unsigned(end)] = node
        end += awaited[node] == 0
    start = 0
    generation = 0
    while start < end:
        generation_end = end
        for position in range(start, generation_end):
            generations[position] = generation
            prefetch(neighbors, offsets[queue[min(position + 8, end - 1)]])
            node = queue[position]
            for entry in range(offsets[node], offsets[node + 1]):
                neighbor = neighbors[entry]
                awaited[neighbor] -= 1
                queue[unsigned(end)] = neighbor
                end += awaited[neighbor] == 0
        start = generation_end
        generation += 1
    return TopologicalOrder(queue[:end], generations[:end])
