"""Two edges that meet head to head. If no edge joins their tails, they are a v-structure."""

import numpy as np

from graph_kernels.arrays import NO_INDEX, Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, PREDECESSORS
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel


def colliders(graph: Graph, only_unlinked: bool, most: int, effort: float) -> tuple[Indices, bool]:
    """Rows of parent, child and other parent, and whether the search ended before either limit."""
    parents = adjacency(graph, PREDECESSORS)
    links = adjacency(graph, NEIGHBORS) if only_unlinked else parents
    return _search(parents, links, only_unlinked, most, effort)


@kernel()
def _search(
    parents: Adjacency, links: Adjacency, only_unlinked: bool, most: int, effort: float
) -> tuple[Indices, bool]:
    offsets, neighbors, _ = parents
    found = np.empty((most, 3), np.uint32)
    linked_to = np.full(len(offsets) - 1, NO_INDEX, np.uint32)
    count = 0
    for child in range(len(linked_to)):
        end = signed(offsets[child + 1])
        for entry in range(signed(offsets[child]), end - 1):
            first = neighbors[entry]
            if first == child:
                continue
            if only_unlinked:
                linked = links.neighbors[links.offsets[first] : links.offsets[first + 1]]
                linked_to[linked] = first
                effort -= len(linked) + end - entry
            for second in neighbors[entry + 1 : end]:
                if second != child and linked_to[second] != first:
                    found[count] = (signed(first), child, signed(second))
                    count += 1
                    if count == most:
                        return found, False
            if effort < 0:
                return found[:count], False
    return found[:count], True
