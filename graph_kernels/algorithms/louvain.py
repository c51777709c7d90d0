"""Communities of high modularity, by the Louvain and Leiden methods.

Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks", 2008. Nodes
move between communities while that raises the modularity; each community then becomes one node, and the two
phases repeat until none merge. An isolated node stays alone.

Leiden (Traag, Waltman and van Eck, "From Louvain to Leiden", 2019) first refines each community into
connected parts. Those become the nodes, and start out in their community, so a part can still move.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.aggregation import renumber
from graph_kernels.algorithms.local_moving import move_nodes
from graph_kernels.algorithms.modularity import Level, first_level
from graph_kernels.algorithms.partition import Partition, partition_from
from graph_kernels.algorithms.refinement import refine
from graph_kernels.algorithms.sweeps import visiting_order
from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection

# A level ends after a sweep that raises the modularity by no more than this. A large level, whose sweeps are
# costly, ends sooner and leaves the rest to the smaller levels that follow.
_LEAST_GAIN = 1e-7
_LEAST_GAIN_WHEN_LARGE = 1e-3
_LARGE_LEVEL = 100_000
# Leiden starts again from its own result, as often as this many entries allow.
_ENTRIES_FOR_REPEATS = 1_000_000
_MOST_REPEATS = 4
# Where communities are as weak as this a repeat adds several percent, so even a large graph gets one.
_WEAK_MODULARITY = 0.5


class Communities(NamedTuple):
    partition: Partition
    modularity: float


def louvain(graph: Graph, projection: Projection, *, resolution: float, seed: int) -> Communities:
    """The projection's direction must be `both`. The seed decides the order in which nodes are visited."""
    level = first_level(graph, projection, "Louvain")
    labels, modularity = _climb(level, None, resolution, _generator(seed), refined=False)
    return Communities(partition_from(labels), modularity)


def leiden(graph: Graph, projection: Projection, *, resolution: float, seed: int) -> Communities:
    """As `louvain`, and every community is connected."""
    level = first_level(graph, projection, "Leiden")
    random = _generator(seed)
    labels, modularity = _climb(level, None, resolution, random, refined=True)
    repeats = min(_MOST_REPEATS, _ENTRIES_FOR_REPEATS // (len(level.rows.neighbors) + len(labels) + 1))
    for _ in range(max(repeats, modularity < _WEAK_MODULARITY)):
        next_labels, next_modularity = _climb(level, labels, resolution, random, refined=True)
        if next_modularity > modularity:
            labels, modularity = next_labels, next_modularity
    return Communities(partition_from(labels), modularity)


def _climb(
    level: Level, starts: Indices | None, resolution: float, random: np.random.Generator, *, refined: bool
) -> tuple[Indices, float]:
    """Merges nodes, level by level, until none merge. Returns the labels and their modularity."""
    if not 0 <= resolution < math.inf:
        raise CodedError("INVALID_ARGUMENT", f"resolution must be finite and at least 0, not {resolution:g}.")
    total = float(level.strengths.sum())
    if total == 0:
        return _alone(level), 0.0
    merges: list[Indices] = []
    penalty = resolution / total
    while True:
        rows, strengths = level
        least_gain = _LEAST_GAIN_WHEN_LARGE if len(rows.neighbors) > _LARGE_LEVEL else _LEAST_GAIN
        parts = communities = move_nodes(level, starts, penalty, least_gain * total / 2, random)
        if refined:
            parts = refine(rows, strengths, visiting_order(len(strengths), random), penalty, communities)
        count = renumber(parts)
        level = level.merged(parts, count)
        if count == len(strengths):
            # From the top down, so that only the last step is as long as the graph.
            return reduce(np.take, reversed(merges), parts), level.modularity(resolution)
        merges.append(parts)
        if refined:
            renumber(communities)
            starts = np.empty(count, np.uint32)
            starts[parts] = communities


def _alone(level: Level) -> Indices:
    return np.arange(len(level.strengths), dtype=np.uint32)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed % 2**64)
