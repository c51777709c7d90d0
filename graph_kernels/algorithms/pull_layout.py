"""A random walk's transition matrix, laid out for repeated products with a vector.

Nodes are dealt into a few waves. In each, the hubs that most rows read come first, and so lie together in the
cache. The others follow in tiles of a breadth-first order, whose rows read near nodes. A tile is sorted by
in-degree, so neighbouring rows have equal lengths, which the processor predicts. Each wave is cut into blocks
of about equal work. The blocks depend on the graph alone, so sums over them come out the same on any number
of threads.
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
# Longer rows are not told apart.
_LONG_ROW = 4095
_HUB_ROW = 32
_TILE = 8192
_MOST_TILES = 16_000
_ROWS_AHEAD = 8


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
    order = _order(incoming, in_degrees, waves)
    offsets, sources, weights = _renumber(incoming, order)
    probabilities, shares, out_degrees = _transitions(len(order), sources, weights)

    work = offsets + _ROW_WORK * np.arange(len(offsets))
    wave_positions = np.searchsorted(waves[order], np.arange(_WAVES + 1))
    cuts = np.searchsorted(work, np.arange(0, work[-1], _BLOCK_WORK))
    block_starts = np.union1d(cuts, wave_positions)
    wave_starts = np.searchsorted(block_starts, wave_positions)
    longest_sums = np.array([in_degrees.max(), out_degrees.max()], np.int64)
    return PullLayout(order, offsets, sources, probabilities, shares, block_starts, wave_starts, longest_sums)


def _order(incoming: Adjacency, in_degrees: Indices, waves: Indices) -> Indices:
    met = _breadth_first_order(incoming)
    lengths = np.minimum(in_degrees[met], _LONG_ROW)
    # NumPy sorts 16-bit keys in linear time, so there are two passes.
    by_length = np.argsort((_LONG_ROW - lengths).astype(np.uint16), kind="stable")
    tile_size = max(_TILE, len(met) // _MOST_TILES + 1)
    tiles = np.where(lengths[by_length] > _HUB_ROW, 0, 1 + by_length // tile_size)
    order: Indices = met[by_length]
    keys = waves[order] * (_MOST_TILES + 1) + tiles
    return order[np.argsort(keys.astype(np.uint16), kind="stable")]


@kernel()
def _breadth_first_order(rows: Adjacency) -> Indices:
    offsets, neighbors, _ = rows
    is_new = np.ones(len(offsets) - 1, np.uint8)
    # Each node is written, and kept by advancing the end. Hence the spare slot.
    queue = np.empty(len(offsets), np.uint32)
    start = end = 0
    for root in range(len(is_new)):
        queue[unsigned(end)] = root
        end += is_new[root]
        is_new[root] = 0
        while start < end:
            prefetch(neighbors, offsets[queue[unsigned(min(start + _ROWS_AHEAD, end - 1))]])
            node = queue[unsigned(start)]
            start += 1
            for entry in range(offsets[node], offsets[node + unsigned(1)]):
                neighbor = queue[unsigned(end)] = neighbors[entry]
                end += is_new[neighbor]
                is_new[neighbor] = 0
    return queue[:end]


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
