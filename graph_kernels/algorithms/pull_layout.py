"""A random walk's transition matrix, laid out for repeated products with a vector.

Nodes are dealt into a few waves, and sorted by in-degree within each. Neighbouring rows then have equal
lengths, which the processor predicts, and the hubs that most rows read lie together in the cache. Each wave
is cut into blocks of about equal work. The blocks depend on the graph alone, so sums over them come out the
same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.arrays import Floats, Indices, Integers
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel

_WAVES = 4
_BLOCK_WORK = 1 << 14
# What a row costs beyond its entries, in entries.
_ROW_WORK = 4
# Longer rows are not told apart, so that the sort key fits in 16 bits and NumPy sorts it in linear time.
_LONG_ROW = 4095


class PullLayout(NamedTuple):
    """Every array is in the layout's own numbering: position i stands for node `order[i]`.

    A step from `sources[entry]` to its row has probability `shares[source] * probabilities[entry]`.
    `probabilities` is empty, standing for ones, when edges weigh alike. A dangling node's share is 0.
    """

    order: Indices
    offsets: Indices
    sources: Indices
    probabilities: Floats
    shares: Floats
    # The first position of each block and the first block of each wave, each followed by the end.
    block_starts: Integers
    wave_starts: Integers
    # The greatest in-degree and out-degree.
    longest_sums: Integers


def pull_layout(graph: Graph, projection: Projection) -> PullLayout:
    """For weights of zero or more, and at least one node."""
    key = f"pull-layout-{projection.key(graph)}"
    return graph.derived.get(key, PullLayout, lambda: _build(adjacency(graph, projection.reversed())))


def _build(incoming: Adjacency) -> PullLayout:
    in_degrees = np.diff(incoming.offsets)
    waves = _deal_waves(incoming)
    keys = waves * (_LONG_ROW + 1) + (_LONG_ROW - np.minimum(in_degrees, _LONG_ROW))
    order = np.argsort(keys.astype(np.uint16), kind="stable").astype(np.uint32)
    offsets, sources, weights = _renumber(incoming, order)
    probabilities, shares, out_degrees = _transitions(len(order), sources, weights)

    work = offsets + _ROW_WORK * np.arange(len(offsets))
    wave_positions = np.searchsorted(waves[order], np.arange(_WAVES + 1))
    cuts = np.searchsorted(work, np.arange(0, work[-1], _BLOCK_WORK))
    block_starts = np.union1d(cuts, wave_positions)
    wave_starts = np.searchsorted(block_starts, wave_positions)
    longest_sums = np.array([in_degrees.max(), out_degrees.max()], np.int64)
    return PullLayout(order, offsets, sources, probabilities, shares, block_starts, wave_starts, longest_sums)


@kernel()
def _deal_waves(incoming: Adjacency) -> Indices:
    """Greedy colouring: each node joins the wave that holds fewest of its earlier predecessors."""
    offsets, neighbors, _ = incoming
    waves = np.empty(len(offsets) - 1, np.uint32)
    clashes = np.zeros(_WAVES, np.int64)
    for node in range(len(waves)):
        for entry in range(offsets[node], offsets[node + 1]):
            if neighbors[entry] >= node:
                break
            clashes[waves[neighbors[entry]]] += 1
        chosen = 0
        for wave in range(_WAVES):
            if clashes[wave] < clashes[chosen]:
                chosen = wave
        waves[node] = chosen
        for wave in range(_WAVES):
            clashes[wave] = 0
    return waves


@kernel()
def _renumber(rows: Adjacency, order: Indices) -> tuple[Indices, Indices, Floats]:
    offsets, neighbors, weights = rows
    positions = np.empty(len(order), np.uint32)
    for position in range(len(order)):
        positions[order[position]] = position
    new_offsets = np.zeros(len(offsets), np.uint32)
    new_neighbors = np.empty(len(neighbors), np.uint32)
    new_weights = np.empty(len(weights), np.float64)
    count = 0
    for position, node in enumerate(order):
        later = signed(offsets[item_ahead(order, position)])
        prefetch(neighbors, later)
        prefetch(weights, later)
        for entry in range(offsets[node], offsets[node + 1]):
            new_neighbors[unsigned(count)] = positions[neighbors[entry]]
            if len(weights):
                new_weights[unsigned(count)] = weights[entry]
            count += 1
        new_offsets[position + 1] = count
    return new_offsets, new_neighbors, new_weights


@kernel()
def _transitions(num_nodes: int, sources: Indices, weights: Floats) -> tuple[Floats, Floats, Indices]:
    out_degrees = np.zeros(num_nodes, np.uint32)
    for source in sources:
        out_degrees[source] += 1
    # Weights are taken relative to their source's heaviest, so that no total overflows or underflows.
    heaviest = np.zeros(num_nodes, np.float64)
    for entry in range(len(weights)):
        heaviest[sources[entry]] = max(heaviest[sources[entry]], weights[entry])
    relative = np.zeros(len(weights), np.float64)
    totals = np.zeros(num_nodes, np.float64)
    for entry in range(len(weights)):
        if weights[entry] > 0:
            relative[entry] = weights[entry] / heaviest[sources[entry]]
            totals[sources[entry]] += relative[entry]
    shares = np.zeros(num_nodes, np.float64)
    for node in range(num_nodes):
        total = totals[node] if len(weights) else float(out_degrees[node])
        if total > 0:
            shares[node] = 1.0 / total
    return relative, shares, out_degrees
