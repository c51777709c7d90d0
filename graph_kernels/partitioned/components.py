"""Weak components: those of each partition, joined wherever they share a node."""

from functools import partial, reduce

import numpy as np

from graph_kernels.algorithms import weak_components as whole
from graph_kernels.algorithms.partition import Partition, partition_from
from graph_kernels.arrays import Indices
from graph_kernels.graph.container import Graph
from graph_kernels.partitioned.partitions import by_partition, partition


def weak_components(graph: Graph, count: int) -> Partition:
    return partition_from(reduce(partial(_joined, graph), by_partition(_own_leaders, graph, count)).copy())


def _leaders(graph: Graph) -> Indices:
    """For each node, the one that stands for its component."""
    labels, sizes = whole.weak_components(graph)
    leaders = np.empty(len(sizes), np.uint32)
    leaders[labels] = np.arange(len(labels), dtype=np.uint32)
    return leaders[labels]


def _own_leaders(graph: Graph, number: int, count: int) -> Indices:
    return _leaders(partition(graph, number, count))


def _joined(graph: Graph, first: Indices, second: Indices) -> Indices:
    return _leaders(Graph(graph.names, first, second, "directed", "asymmetric"))[first]
