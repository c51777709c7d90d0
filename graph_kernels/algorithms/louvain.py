"""Communities of high modularity, by the Louvain method.

Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks", 2008. Nodes
move between communities while that raises the modularity; each community then becomes one node, and the two
phases repeat until none merge. With W the total strength of all nodes, the modularity is the sum over
communities of (twice the weight inside) / W - resolution * (the community's strength / W) ** 2.
A self-loop lies inside its node's community and adds twice to its strength. An isolated node stays alone.
"""

import math
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.aggregation import aggregate, renumber
from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.algorithms.local_moving import move_nodes
from graph_kernels.algorithms.partition import Partition, partition_from
from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import refuse_negative_weights, weight_range

# A level ends after a sweep that raises the modularity by no more than this. A large level, whose sweeps are
# costly, ends sooner and leaves the rest to the smaller levels that follow.
_LEAST_GAIN = 1e-7
_LEAST_GAIN_WHEN_LARGE = 1e-3
_LARGE_LEVEL = 1_000_000
_SHUFFLED_RUNS = 1024


class Communities(NamedTuple):
    partition: Partition
    modularity: float


def louvain(graph: Graph, projection: Projection, *, resolution: float, seed: int) -> Communities:
    """The projection's direction must be `both`. The seed decides the order in which nodes are visited."""
    if projection.direction != "both":
        raise ValueError("Louvain needs an undirected projection.")
    if not 0 <= resolution < math.inf:
        raise CodedError("INVALID_ARGUMENT", f"resolution must be finite and at least 0, not {resolution:g}.")
    refuse_negative_weights(graph, projection, "Louvain")
    rows = _in_safe_range(adjacency(graph, projection), weight_range(graph, projection).highest)
    strengths = row_strengths(rows, True)
    total = float(strengths.sum())
    labels = np.arange(graph.num_nodes, dtype=np.uint32)
    if total == 0:
        return Communities(partition_from(labels), 0.0)

    random = np.random.default_rng(seed % 2**64)
    while True:
        order = _visiting_order(len(strengths), random)
        least_gain = _LEAST_GAIN_WHEN_LARGE if len(rows.neighbors) > _LARGE_LEVEL else _LEAST_GAIN
        communities = move_nodes(rows, strengths, order, resolution / total, least_gain * total / 2)
        count = renumber(communities)
        rows = aggregate(rows, communities, count)
        if count == len(strengths):
            break
        strengths = np.bincount(communities, strengths, count).astype(np.float64, copy=False)
        labels = communities.take(labels)
    # The last graph holds exactly the weight that lies between communities.
    modularity = 1 - rows.weights.sum() / total - resolution * np.square(strengths / total).sum()
    return Communities(partition_from(labels), float(modularity))


def _in_safe_range(rows: Adjacency, heaviest: float) -> Adjacency:
    """Scales extreme weights by a power of two, which changes no ratio, so that their sums stay finite."""
    if 1e-100 < heaviest < 1e100:
        return rows
    return rows._replace(weights=np.ldexp(rows.weights, -math.frexp(heaviest)[1]))


def _visiting_order(num_nodes: int, random: np.random.Generator) -> Indices:
    """Runs of consecutive nodes in random order. Shuffling single nodes would defeat the cache."""
    run = num_nodes // _SHUFFLED_RUNS + 1
    starts = random.permutation(np.arange(0, num_nodes, run, dtype=np.uint32))
    order: Indices = (starts[:, None] + np.arange(run, dtype=np.uint32)).ravel()
    return order[order < num_nodes]
