"""Degrees once parallel edges have merged. Without merging they need no adjacency, and so no partitions."""

from functools import partial

from graph_kernels.algorithms import degree
from graph_kernels.arrays import Floats
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.partitioned.partitions import of_own_nodes, partition


def projected_degrees(graph: Graph, projection: Projection, count: int) -> Floats:
    return of_own_nodes(partial(_own_degrees, projection), graph, count)


def _own_degrees(projection: Projection, graph: Graph, number: int, count: int) -> Floats:
    return degree.projected_degrees(partition(graph, number, count), projection)[number::count].copy()
