"""A graph a partition at a time, in memory for its nodes and for one partition's edges.

Of n partitions, partition k owns the nodes k, k + n, k + 2n and so on, which deals the hubs out evenly. It
is a graph of all the nodes, with the edges that touch its own, whose rows the usual kernels thus get right.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.graph.container import Graph
from graph_kernels.spread import in_shares

Outcome = TypeVar("Outcome")

_BLOCK = 1 << 20


def partition(graph: Graph, number: int, count: int) -> Graph:
    def touching(first: int) -> np.ndarray:
        sources, targets = (ends[first : first + _BLOCK] % count for ends in (graph.sources, graph.targets))
        return first + np.flatnonzero((sources == number) | (targets == number))

    edges = np.concatenate([touching(first) for first in range(0, graph.num_edges or 1, _BLOCK)])
    weights = None if graph.weights is None else graph.weights[edges]
    ends = graph.sources[edges], graph.targets[edges]
    return Graph(graph.names, *ends, graph.semantic_type, graph.storage_type, weights)


def by_partition(
    compute: Callable[[Graph, int, int], Outcome], graph: Graph, count: int
) -> Iterator[Outcome]:
    """`compute(graph, number, count)` must survive pickling."""
    return in_shares(partial(_plan, compute, count), graph, range(count), work=None)


def _plan(
    compute: Callable[[Graph, int, int], Outcome], count: int, graph: Graph
) -> Callable[[int], Outcome]:
    return lambda number: compute(graph, number, count)


def of_own_nodes(compute: Callable[[Graph, int, int], Floats], graph: Graph, count: int) -> Floats:
    """Each partition gives a value for each node that it owns."""
    values = np.empty(graph.num_nodes)
    for number, owned in enumerate(by_partition(compute, graph, count)):
        values[number::count] = owned
    return values
