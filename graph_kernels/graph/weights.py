"""What algorithms need to know about weights before they start."""

import math
from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection


class WeightRange(NamedTuple):
    lowest: float
    highest: float


class _Extremes(NamedTuple):
    values: Floats


def weight_range(graph: Graph, projection: Projection) -> WeightRange:
    """The range of the projection's weights, once parallel edges have merged."""
    return _range(graph, projection.key(graph), adjacency(graph, projection).weights)


def refuse_negative_weights(graph: Graph, projection: Projection, method: str) -> None:
    """Refuses any negative edge that the projection reads, even one that a parallel edge would cancel."""
    if graph.weights is None or not projection.canonical(graph).weighted:
        return
    lowest = _range(graph, "edges", graph.weights).lowest
    if lowest < 0:
        edge = graph.weights.argmin()
        source = quoted(graph.names[int(graph.sources[edge])].as_py())
        target = quoted(graph.names[int(graph.targets[edge])].as_py())
        raise CodedError(
            "NEGATIVE_WEIGHT",
            f"{method} cannot use negative weights, and the edge from {source} to {target} weighs "
            f"{lowest:g}. Pass use_weight=false to count each edge as 1.",
        )


def in_safe_range(graph: Graph, projection: Projection) -> Adjacency:
    """Scales extreme weights by a power of two, which changes no ratio, so that their sums stay finite."""
    rows, heaviest = adjacency(graph, projection), weight_range(graph, projection).highest
    if 1e-50 < heaviest < 1e50:
        return rows
    return rows._replace(weights=np.ldexp(rows.weights, -math.frexp(heaviest)[1]))


def _range(graph: Graph, key: str, weights: Floats) -> WeightRange:
    if not len(weights):
        return WeightRange(1.0, 1.0)

    def build() -> _Extremes:
        return _Extremes(np.array([weights.min(), weights.max()]))

    return WeightRange(*graph.derived.get(f"weight-range-{key}", _Extremes, build).values.tolist())
