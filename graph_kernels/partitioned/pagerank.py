"""PageRank by power iteration, in which each partition pulls the scores of its own nodes.

After a step from x to y with damping d, the error of y is at most d |y - x| / (1 - d) in the L1 norm.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.algorithms.pagerank import MAX_ERROR, PageRank, distribution
from graph_kernels.algorithms.products import multiply
from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.partitioned.partitions import of_own_nodes, partition

_LIGHTEST, _HEAVIEST = 1e-250, 1e250


class _Owned(NamedTuple):
    """The rows that lead to a partition's own nodes, and the weight that leaves each of those."""

    offsets: Indices
    neighbors: Indices
    weights: Floats
    strengths: Floats


def pagerank(
    graph: Graph, projection: Projection, count: int, *, damping: float, personalization: Floats | None
) -> PageRank:
    refuse_negative_weights(graph, projection, "PageRank")
    strengths = of_own_nodes(partial(_strengths, projection), graph, count)
    is_dangling = strengths == 0
    strengths[is_dangling] = 1
    if not _LIGHTEST < strengths.min() <= strengths.max() < _HEAVIEST:
        message = "These weights are too extreme for PageRank on a graph of this size. Rescale them."
        raise CodedError("LIMIT_EXCEEDED", message)
    scores = jumps = distribution(np.ones(graph.num_nodes) if personalization is None else personalization)
    # Each term of a row's sum, and of a column's, can add one rounding.
    rounding = 2 * graph.num_nodes * 2.0**-53
    max_steps = math.ceil(math.log(MAX_ERROR * (1 - damping) / 8) / math.log(max(damping, 0.5)))
    steps, error_bound = 0, math.inf
    while error_bound >= MAX_ERROR and steps < max_steps:
        pulled = of_own_nodes(partial(_pull, projection, scores / strengths), graph, count)
        jumping = 1 - damping + damping * scores.sum(where=is_dangling)
        earlier, scores = scores, damping * pulled + jumping * jumps
        error_bound = float(damping * np.abs(scores - earlier).sum() + rounding) / (1 - damping)
        steps += 1
    return PageRank(scores, steps, error_bound, error_bound < MAX_ERROR)


def _strengths(projection: Projection, graph: Graph, number: int, count: int) -> Floats:
    return _owned(graph, projection, number, count).strengths


def _pull(projection: Projection, offers: Floats, graph: Graph, number: int, count: int) -> Floats:
    return multiply(Adjacency(*_owned(graph, projection, number, count)[:3]), offers)


def _owned(graph: Graph, projection: Projection, number: int, count: int) -> _Owned:
    def build() -> _Owned:
        part = partition(graph, number, count)
        strengths = row_strengths(adjacency(part, projection), False)[number::count].copy()
        offsets, neighbors, weights = adjacency(part, projection.reversed())
        lengths, is_owned = np.diff(offsets), np.zeros(graph.num_nodes, np.bool_)
        is_owned[number::count] = True
        kept = np.repeat(is_owned, lengths)
        own_offsets = np.append(0, np.cumsum(lengths[is_owned], dtype=np.int64)).astype(np.uint32)
        return _Owned(own_offsets, neighbors[kept], weights[kept] if len(weights) else weights, strengths)

    return graph.derived.get(f"owned-rows-{projection.key(graph)}-{number}-of-{count}", _Owned, build)
