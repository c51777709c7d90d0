"""The nodes that every path from a root to a node must pass, and where their dominance ends.

Immediate dominators come from Semi-NCA (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice",
2006), and frontiers from Cooper, Harvey and Kennedy ("A Simple, Fast Dominance Algorithm", 2001).
"""

import numpy as np

from graph_kernels.algorithms.traversal_trees import depth_first_forest
from graph_kernels.arrays import NO_INDEX, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import PREDECESSORS, SUCCESSORS
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel, subroutine


def immediate_dominators(graph: Graph, root: int) -> tuple[Indices, Indices]:
    """The nodes that the root reaches, itself first, and each one's dominator. The root's is NO_INDEX."""
    tree = depth_first_forest(adjacency(graph, SUCCESSORS), np.array([root], np.uint32), graph.num_nodes)
    nodes = np.insert(tree.children, 0, root)
    places = np.full(graph.num_nodes, NO_INDEX)
    places[nodes] = np.arange(len(nodes))
    parents = np.insert(places[tree.parents], 0, 0)
    dominators = nodes[_semi_nca(adjacency(graph, PREDECESSORS), nodes, places, parents)]
    dominators[0] = NO_INDEX
    return nodes, dominators


def dominance_frontiers(graph: Graph, root: int, most: int) -> Indices:
    """Up to `most` pairs. The first dominates a predecessor of the second, but not strictly the second."""
    nodes, dominators = immediate_dominators(graph, root)
    by_node = np.full(graph.num_nodes, NO_INDEX)
    by_node[nodes] = dominators
    return _frontiers(adjacency(graph, PREDECESSORS), nodes, by_node, most)


@subroutine
def _compress(
    place: int, done: int, ancestors: Out[Indices], least: Out[Indices], stack: Out[Indices]
) -> None:
    """Shortens the path up to the first place at or before `done`, and keeps its least semidominator."""
    height = 0
    while ancestors[place] > done:
        stack[height] = place
        height += 1
        place = signed(ancestors[place])
    for position in range(height - 1, -1, -1):
        below = stack[position]
        least[below] = min(least[below], least[ancestors[below]])
        ancestors[below] = ancestors[place]


@kernel()
def _semi_nca(backward: Adjacency, nodes: Indices, places: Indices, parents: Indices) -> Indices:
    """In and out, nodes are known by their places in the depth-first order."""
    offsets, neighbors, _ = backward
    semidominators = parents.copy()
    least = parents.copy()
    ancestors = parents.copy()
    stack = np.empty(len(nodes), np.uint32)
    for place in range(len(nodes) - 1, 0, -1):
        for entry in range(offsets[nodes[place]], offsets[nodes[place] + 1]):
            other = signed(places[neighbors[entry]])
            if place < other < NO_INDEX:
                _compress(other, place, ancestors, least, stack)
                other = signed(least[other])
            semidominators[place] = min(signed(semidominators[place]), other)
        least[place] = semidominators[place]
    dominators = parents.copy()
    for place in range(1, len(nodes)):
        while dominators[place] > semidominators[place]:
            dominators[place] = dominators[dominators[place]]
    return dominators


@kernel()
def _frontiers(backward: Adjacency, nodes: Indices, dominators: Indices, most: int) -> Indices:
    offsets, neighbors, _ = backward
    found = np.empty((most, 2), np.uint32)
    last_listed_with = np.full(len(dominators), NO_INDEX, np.uint32)
    count = 0
    for node in nodes:
        for runner in neighbors[offsets[node] : offsets[node + 1]]:
            if dominators[runner] == NO_INDEX and runner != nodes[0]:
                continue
            while runner != dominators[node] and last_listed_with[runner] != node and count < most:
                last_listed_with[runner] = node
                found[count] = (runner, node)
                count += 1
                runner = dominators[runner]
    return found[:count]
