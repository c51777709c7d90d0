"""Where an undirected graph falls apart: bridges, articulation points, and the pieces that they bound.

Hopcroft and Tarjan ("Efficient Algorithms for Graph Manipulation", 1973). In a depth-first forest, a node's
low point is the earliest node that its subtree touches by an edge outside the forest. If that is not above
its parent, the node starts a block (a biconnected component); if not even the parent, its edge is a bridge.

An entry that weighs more than 1 stands for parallel edges, and is never a bridge. Self-loops play no part.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import NO_INDEX, Indices, Integers
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel


class Biconnectivity(NamedTuple):
    """By node. A root is its own parent, and its block is NO_INDEX."""

    parents: Indices
    # The order of discovery, from 1.
    ranks: Indices
    # The block of the edge to its parent, named by the first node below that block's top.
    blocks: Indices
    # The first node of its piece, once the bridges are cut.
    pieces: Indices

    def bridge_ends(self) -> Integers:
        """The nodes whose edge to their parent is a bridge."""
        return np.flatnonzero(self.pieces != self.pieces[self.parents])

    def articulation_points(self) -> Integers:
        """The nodes that lie in more than one block."""
        starts_block = self.blocks == np.arange(len(self.blocks))
        blocks_below = np.bincount(self.parents[starts_block], minlength=len(self.blocks))
        return np.flatnonzero(blocks_below + (self.blocks != NO_INDEX) > 1)

    def blocks_of(self, sources: Indices, targets: Indices) -> Indices:
        """An edge closes a cycle through its deeper end's edge to its parent, or is that edge."""
        return self.blocks[np.where(self.ranks[sources] > self.ranks[targets], sources, targets)]


@kernel()
def biconnectivity(rows: Adjacency) -> Biconnectivity:
    offsets, neighbors, multiplicities = rows
    num_nodes = len(offsets) - 1
    parents = np.empty(num_nodes, np.uint32)
    ranks = np.zeros(num_nodes, np.uint32)
    lows = np.empty(num_nodes, np.uint32)
    resume_at = np.empty(num_nodes, np.uint32)
    order = np.empty(num_nodes, np.uint32)
    count = 0
    for root in range(num_nodes):
        if ranks[root]:
            continue
        node = np.uint32(root)
        parents[node] = node
        while True:
            if not ranks[node]:
                order[count] = node
                count += 1
                ranks[node] = count
                lows[node] = count
                resume_at[node] = offsets[node]
            parent = parents[node]
            low = lows[node]
            entry = signed(resume_at[node])
            end = signed(offsets[node + 1])
            while entry < end and ranks[neighbors[unsigned(entry)]]:
                neighbor = neighbors[unsigned(entry)]
                if neighbor != parent or (len(multiplicities) > 0 and multiplicities[entry] > 1):
                    low = min(low, ranks[neighbor])
                entry += 1
            lows[node] = low
            if entry < end:
                resume_at[node] = entry + 1
                parents[neighbors[entry]] = node
                node = neighbors[entry]
            elif node == root:
                break
            else:
                lows[parent] = min(lows[parent], low)
                node = parent

    blocks = np.empty(num_nodes, np.uint32)
    pieces = np.empty(num_nodes, np.uint32)
    for node in order:
        parent = parents[node]
        if parent == node:
            blocks[node] = NO_INDEX
            pieces[node] = node
        else:
            blocks[node] = node if lows[node] >= ranks[parent] else blocks[parent]
            pieces[node] = node if lows[node] > ranks[parent] else pieces[parent]
    return Biconnectivity(parents, ranks, blocks, pieces)
