"""Bounded materialisation: the part of a copy around one node, fetched hop by hop."""

from typing import Literal

import numpy as np

from graph_kernels.arrays import Indices
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Direction
from runtime.nebula.copies import Copy, Link

Limit = Literal["max_nodes", "max_edges"]

_NODES_A_STATEMENT = 1000


class Region:
    """Its first `num_expanded` nodes have all of their edges here. Any way out leads through the others."""

    def __init__(self, copy: Copy, start: int, direction: Direction, max_nodes: int, max_edges: int) -> None:
        # By node, in the order in which they were found.
        self.distances = {start: 0}
        self.links: dict[int, Link] = {}
        self.num_expanded = 0
        # Everything within this many hops is here.
        self.hops = 0
        self.limited_by: Limit | None = None
        self._copy = copy
        self._sides: tuple[Direction, ...] = ("out", "in") if direction == "both" else (direction,)
        self._max_nodes = max_nodes
        self._max_edges = max_edges
        self._frontier = [start]

    @property
    def nodes(self) -> Indices:
        return np.fromiter(self.distances, np.uint32)

    @property
    def is_closed(self) -> bool:
        """Whether it holds all that can be reached."""
        return self.num_expanded == len(self.distances)

    def can_grow(self, max_hops: int) -> bool:
        return self.hops < max_hops and not (self.is_closed or self.limited_by)

    def grow(self) -> None:
        """By one hop, or as much of it as the limits allow."""
        frontier, self._frontier = self._frontier, []
        for start in range(0, len(frontier), _NODES_A_STATEMENT):
            nodes = frontier[start : start + _NODES_A_STATEMENT]
            for side in self._sides:
                # One more than fits shows that some were left out.
                for link in self._copy.links(nodes, side, self._max_edges + 1):
                    self.limited_by = self._add(link, link.target if side == "out" else link.source)
                    if self.limited_by:
                        return
            self.num_expanded += len(nodes)
        self.hops += 1

    def as_graph(self, whole: Graph) -> Graph:
        """Its node i is `nodes[i]`."""
        place = {node: position for position, node in enumerate(self.distances)}
        links = self.links.values()
        return Graph(
            whole.names.take(self.nodes),
            np.array([place[link.source] for link in links], np.uint32),
            np.array([place[link.target] for link in links], np.uint32),
            "directed",
            "asymmetric",
            np.array([link.weight for link in links], np.float64),
        )

    def _add(self, link: Link, far_end: int) -> Limit | None:
        if link.edge_id not in self.links and len(self.links) == self._max_edges:
            return "max_edges"
        if far_end not in self.distances:
            if len(self.distances) == self._max_nodes:
                return "max_nodes"
            self.distances[far_end] = self.hops + 1
            self._frontier.append(far_end)
        self.links[link.edge_id] = link
        return None
