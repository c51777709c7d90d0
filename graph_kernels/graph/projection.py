"""How an algorithm sees a graph's edges. Importing this does not load numba."""

from dataclasses import dataclass
from typing import Literal

from graph_kernels.graph.container import Graph

Direction = Literal["out", "in", "both"]
ParallelEdges = Literal["min", "max", "sum", "simple"]

_REVERSE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}


@dataclass(frozen=True)
class Projection:
    """Which way edges are followed, and the one weight that the edges between two nodes merge into.

    Unless `weighted`, each edge weighs 1, so `sum` counts them. `simple` leaves one edge of weight 1.
    """

    direction: Direction
    parallel_edges: ParallelEdges
    weighted: bool

    def reversed(self) -> "Projection":
        return Projection(_REVERSE[self.direction], self.parallel_edges, self.weighted)

    def canonical(self, graph: Graph) -> "Projection":
        """The one spelling shared by the projections that see `graph` alike."""
        direction = self.direction
        if not graph.is_directed:
            direction = "both"
        elif graph.storage_type == "symmetric":
            # The entries that leave a node hold one of each mirror pair.
            direction = "out"
        weighted = self.weighted and graph.weights is not None and self.parallel_edges != "simple"
        parallel_edges = self.parallel_edges if weighted or self.parallel_edges == "sum" else "simple"
        if (direction, parallel_edges, weighted) == (self.direction, self.parallel_edges, self.weighted):
            return self
        return Projection(direction, parallel_edges, weighted)

    def is_symmetric(self, graph: Graph) -> bool:
        """Whether every edge can be followed both ways at the same weight."""
        return self.canonical(graph) == self.reversed().canonical(graph)

    def key(self, graph: Graph) -> str:
        """Names this projection in the key of a derived view."""
        canonical = self.canonical(graph)
        return (
            f"{canonical.direction}-{canonical.parallel_edges}-{'weights' if canonical.weighted else 'ones'}"
        )


# For algorithms that only ask which nodes an edge joins.
SUCCESSORS = Projection("out", "simple", weighted=False)
PREDECESSORS = SUCCESSORS.reversed()
NEIGHBORS = Projection("both", "simple", weighted=False)
