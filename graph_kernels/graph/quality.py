"""The counts that show whether a graph is what its file was meant to hold."""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.graph.container import Graph
from graph_kernels.graph.lookup import incidence


class Quality(NamedTuple):
    self_loops: int
    # Edges that join the same nodes, the same way, as an earlier one.
    parallel_edges: int
    isolated_nodes: int
    max_degree: int
    negative_weights: int = 0
    zero_weights: int = 0
    min_weight: float | None = None
    max_weight: float | None = None


class _Measured(NamedTuple):
    values: Floats


def quality(graph: Graph) -> Quality:
    values = graph.derived.get("quality", _Measured, lambda: _measure(graph)).values.tolist()
    return Quality(*map(int, values[:6]), *values[6:])


def _measure(graph: Graph) -> _Measured:
    from graph_kernels.graph.indexing import count_neighbors

    index = incidence(graph)
    looped = graph.sources[graph.sources == graph.targets]
    if graph.is_directed:
        no_arrivals = np.zeros_like(index.in_offsets), index.in_edges
        pairs = count_neighbors(graph.sources, graph.targets, *index[:2], *no_arrivals).sum()
    else:
        pairs = (int(index.num_neighbors.sum()) + len(np.unique(looped))) // 2
    degrees = np.diff(index.out_offsets) + np.diff(index.in_offsets)
    values = [
        len(looped),
        graph.num_edges - int(pairs),
        np.count_nonzero(degrees == 0),
        degrees.max(initial=0),
    ]
    if (weights := graph.weights) is not None and len(weights):
        values += [
            np.count_nonzero(weights < 0),
            np.count_nonzero(weights == 0),
            weights.min(),
            weights.max(),
        ]
    return _Measured(np.array(values, np.float64))
