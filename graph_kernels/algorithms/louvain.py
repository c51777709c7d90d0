"""Communities of high modularity, by the Louvain and Leiden methods.

Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks", 2008. Nodes
move between communities while that raises the modularity; each community then becomes one node, and the two
phases repeat until none merge. An isolated node stays alone.

Leiden (Traag, Waltman and van Eck, "From Louvain to Leiden", 2019) first refines each community into
connected parts. Those become the nodes, and start out in their community, so a part can still move.
"""

import math
from functools import partial, reduce
from operator import attrgetter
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

# A climb starts again from its own result, in which single nodes can then move. Leiden does so as often as
# this many entries allow.
_ENTRIES_FOR_REPEATS = 1_000_000
_MOST_REPEATS = 4
# Where communities are weaker than this a repeat adds much, so even a large graph gets one.
_WEAK_MODULARITY = 0.5


class Communities(NamedTuple):
    partition: Partition
    modularity: float


def louvain(graph: Graph, projection: Projection, *, resolution: float, seed: int) -> Communities:
    """The projection's direction must be `both`. The seed decides the order in which nodes are visited."""
    climb = partial(_climb, first_level(graph, projection, "Louvain"), resolution, _generator(seed), False)
    found = climb(None)
    if found.modularity < _WEAK_MODULARITY:
        found = climb(found)
    return Communities(partition_from(found.labels), found.modularity)


def leiden(graph: Graph, projection: Projection, *, resolution: float, seed: int) -> Communities:
    """As `louvain`, and every community is connected."""
    level = first_level(graph, projection, "Leiden")
    climb = partial(_climb, level, resolution, _generator(seed), True)
    found = climb(None)
    repeats = min(_MOST_REPEATS, _ENTRIES_FOR_REPEATS // (len(level.rows.neighbors) + graph.num_nodes + 1))
    for _ in range(max(repeats, found.modularity < _WEAK_MODULARITY)):
        found = max(found, climb(found), key=attrgetter("modularity"))
    return Communities(partition_from(found.labels), found.modularity)


class _Summit(NamedTuple):
    labels: Indices
    modularity: float
    # By all the moves that led here.
    gained: float


def _climb(
    level: Level, resolution: float, random: np.random.Generator, refined: bool, earlier: _Summit | None
) -> _Summit:
    """Merges nodes, level by level, until none merge."""
    if not 0 <= resolution < math.inf:
        raise CodedError("INVALID_ARGUMENT", f"resolution must be finite and at least 0, not {resolution:g}.")
    total = float(level.strengths.sum())
    if total == 0:
        return _Summit(np.arange(len(level.strengths), dtype=np.uint32), 0.0, 0.0)
    starts, gained = (earlier.labels, earlier.gained) if earlier else (None, 0.0)
    merges: list[Indices] = []
    penalty = resolution / total
    while True:
        rows, strengths = level
        communities, gained = move_nodes(level, starts, penalty, gained, random)
        parts, starts = communities, None
        if refined:
            parts = refine(rows, strengths, visiting_order(len(strengths), random), penalty, communities)
        count = renumber(parts)
        level = level.merged(parts, count)
        if count == len(strengths):
            # From the top down, so that only the last step is as long as the graph.
            return _Summit(reduce(np.take, reversed(merges), parts), level.modularity(resolution), gained)
        merges.append(parts)
        if refined:
            renumber(communities)
            starts = np.empty(count, np.uint32)
            starts[parts] = communities


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed % 2**64)
