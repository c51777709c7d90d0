"""The triangles at each node, and the clustering coefficients that follow from them.

Each edge is kept only at its end of lower degree, so no row is long and each triangle is met once (Schank and
Wagner, "Finding, counting and listing all triangles in large graphs", 2005). Self-loops play no part.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.degree import neighbor_counts
from graph_kernels.arrays import Floats, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import owners
from graph_kernels.graph.projection import NEIGHBORS, Projection
from graph_kernels.graph.weights import refuse_negative_weights
from graph_kernels.intrinsics import item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine
from graph_kernels.spread import in_shares, may_spread
from graph_kernels.threads import in_threads, thread_count

# Threads take turns at runs of this many edges.
_RUN = 2048
_ENTRIES_IN_A_LINE = 16
# On a cluster. Each share costs a pass over the nodes, so it gets this many edges for each of those.
_MOST_SHARES = 32
_EDGES_A_NODE_IN_A_SHARE = 2


class _Oriented(NamedTuple):
    """Node i is numbered `ranks[i]` here, by rising degree. Its row holds its higher neighbours, rising."""

    ranks: Indices
    offsets: Indices
    highs: Indices
    weights: Floats
    # Each node's row, hashed into 64 bits. Two rows whose signatures share no bit share no node.
    signatures: Integers
    # The edges that may be the lowest of a triangle, by their higher end: both ends, and the entry.
    lows: Indices
    middles: Indices
    entries: Indices


def triangles(graph: Graph) -> Integers:
    """Direction and parallel edges play no part."""
    oriented = _plainly_oriented(graph)
    shares = min(_MOST_SHARES, len(oriented.lows) // (_EDGES_A_NODE_IN_A_SHARE * graph.num_nodes + _RUN))
    if may_spread(graph) and shares > thread_count(work := 2 * len(oriented.lows)):
        sums = reduce(np.add, in_shares(partial(_counting, shares), graph, range(shares), work))
    else:
        sums = _triangle_sums(oriented, whole_numbers=True)
    return sums.take(oriented.ranks).astype(np.int64)


def _counting(shares: int, graph: Graph) -> Callable[[int], Floats]:
    oriented = _plainly_oriented(graph)
    return lambda share: _sum_products(oriented, share, shares)


def upward_edges(graph: Graph) -> Adjacency:
    """Each pair of neighbours once, in the row of the one with the lower degree, by rising degree."""
    ranks, offsets, highs, weights, *_ = _plainly_oriented(graph)
    nodes = np.empty_like(ranks)
    nodes[ranks] = np.arange(len(ranks))
    lengths = np.diff(offsets)[ranks].astype(np.int64)
    new_offsets = np.append(0, np.cumsum(lengths))
    entries = np.repeat(offsets[ranks] - new_offsets[:-1], lengths) + np.arange(len(highs))
    return Adjacency(new_offsets.astype(np.uint32), nodes[highs[entries]], weights)


def transitivity(graph: Graph) -> float:
    """The share of pairs of edges at a node that a third edge closes."""
    counts = neighbor_counts(graph, NEIGHBORS).astype(np.float64)
    return float(2 * triangles(graph).sum() / max((counts * (counts - 1)).sum(), 1))


def clustering(graph: Graph, projection: Projection) -> Floats:
    """The share of a node's possible triangles that exist, as NetworkX defines it.

    A triangle counts as the geometric mean of its weights, relative to the heaviest edge (Onnela and others,
    2005). With direction, each way of choosing its three edges counts (Fagiolo, 2007).
    """
    refuse_negative_weights(graph, projection, "Clustering")
    rows = adjacency(graph, projection)
    one_way = not projection.is_symmetric(graph)
    if one_way or len(rows.weights):
        oriented = _oriented(graph, projection.key(graph), lambda: _cube_roots(graph, rows, one_way))
    else:
        oriented = _plainly_oriented(graph)
    found = _triangle_sums(oriented, whole_numbers=not len(rows.weights))
    counts = neighbor_counts(graph, NEIGHBORS)
    if not one_way:
        return _share_of_pairs(found, oriented.ranks, counts)
    ends = np.add(
        *(neighbor_counts(graph, side) for side in (projection, projection.reversed())), dtype=float
    )
    possible: Floats = np.maximum(ends * (ends - 1) - 2 * (ends - counts), 1)
    return found.take(oriented.ranks) / possible


def _cube_roots(graph: Graph, rows: Adjacency, one_way: bool) -> Adjacency:
    """Symmetric rows, in which the two directions of an edge add up."""
    roots = np.cbrt(rows.weights / (rows.weights.max() or 1)) if len(rows.weights) else None
    if roots is not None and not one_way:
        return rows._replace(weights=roots)
    edges = Graph(graph.names, owners(rows), rows.neighbors, "undirected", "single", roots)
    return adjacency(edges, Projection("both", "sum", weighted=True))


def _plainly_oriented(graph: Graph) -> _Oriented:
    return _oriented(graph, "simple", lambda: adjacency(graph, NEIGHBORS))


def _oriented(graph: Graph, key: str, symmetric: Callable[[], Adjacency]) -> _Oriented:
    def build() -> _Oriented:
        rows = symmetric()
        # Capped, the degrees fit in 16 bits and NumPy sorts them in linear time.
        degrees = np.minimum(np.diff(rows.offsets), 0xFFFF).astype(np.uint16)
        return _orient(rows, np.argsort(degrees, kind="stable").astype(np.uint32))

    return graph.derived.get(f"oriented-{key}", _Oriented, build)


def _triangle_sums(oriented: _Oriented, *, whole_numbers: bool) -> Floats:
    """By rank."""
    work = 2 * len(oriented.lows)
    # Only whole numbers add up to the same in any order.
    shares = thread_count(work) if whole_numbers else 1
    total, *others = in_threads(lambda share: _sum_products(oriented, share, shares), range(shares), work)
    for other in others:
        total += other
    return total


@kernel()
def _share_of_pairs(sums: Floats, ranks: Indices, counts: Indices) -> Floats:
    """Each node's sum over its number of pairs of neighbours. NumPy would take five passes."""
    shares = np.empty(len(ranks), np.float64)
    for node in range(len(ranks)):
        count = float(counts[node])
        shares[node] = sums[ranks[node]] / max(count * (count - 1) / 2, 1.0)
    return shares


@kernel()
def _orient(rows: Adjacency, order: Indices) -> _Oriented:
    offsets, neighbors, weights = rows
    ranks = np.empty(len(order), np.uint32)
    for position in range(len(order)):
        ranks[order[position]] = position
    new_offsets = np.zeros(len(offsets), np.uint32)
    # The lower neighbours of each node in turn. Each is written, and kept by advancing the count.
    lows = np.empty(len(neighbors) // 2 + 1, np.uint32)
    low_weights = np.empty(len(lows) if len(weights) else 0, np.float64)
    low_ends = np.empty(len(order), np.uint32)
    count = 0
    for rank in range(len(order)):
        prefetch(neighbors, offsets[item_ahead(order, rank)])
        node = order[rank]
        higher = 0
        for entry in range(offsets[node], offsets[node + 1]):
            other = ranks[neighbors[entry]]
            lows[unsigned(count)] = other
            if len(weights):
                low_weights[unsigned(count)] = weights[entry]
            count += other < rank
            higher += other > rank
        low_ends[rank] = count
        new_offsets[rank + 1] = new_offsets[rank] + higher

    cursors = new_offsets.copy()
    highs = np.empty(count, np.uint32)
    new_weights = np.empty(count if len(weights) else 0, np.float64)
    entries = np.empty(count + 1, np.uint32)
    middles = np.empty(count + 1, np.uint32)
    signatures = np.zeros(len(order), np.int64)
    kept = 0
    start = 0
    for middle in range(len(order)):
        has_higher = new_offsets[middle] < new_offsets[middle + 1]
        for position in range(start, signed(low_ends[middle])):
            low = lows[unsigned(position)]
            slot = cursors[low]
            cursors[low] = slot + 1
            highs[slot] = middle
            signatures[low] |= 1 << (middle & 63)
            if len(weights):
                new_weights[slot] = low_weights[unsigned(position)]
            lows[unsigned(kept)] = low
            middles[unsigned(kept)] = middle
            entries[unsigned(kept)] = slot
            kept += has_higher & (slot + 1 < new_offsets[low + 1])
        start = signed(low_ends[middle])
    return _Oriented(
        ranks, new_offsets, highs, new_weights, signatures, lows[:kept], middles[:kept], entries[:kept]
    )


@subroutine
def _mark(oriented: _Oriented, middle: int, tallies: Out[Indices], closing_weights: Out[Floats]) -> None:
    for entry in range(oriented.offsets[middle], oriented.offsets[middle + unsigned(1)]):
        tallies[oriented.highs[entry]] = 1
        if len(closing_weights):
            closing_weights[oriented.highs[entry]] = oriented.weights[entry]


@subroutine
def _unmark(
    oriented: _Oriented, middle: int, tallies: Out[Indices], closing_weights: Out[Floats], sums: Out[Floats]
) -> None:
    for entry in range(oriented.offsets[middle], oriented.offsets[middle + unsigned(1)]):
        high = oriented.highs[entry]
        sums[high] += signed(tallies[high]) - 1
        tallies[high] = 0
        if len(closing_weights):
            closing_weights[high] = 0.0


@kernel()
def _sum_products(oriented: _Oriented, share: int, shares: int) -> Floats:
    """Adds the product of each triangle's weights to its corners, for one share of the lowest edges."""
    ranks, offsets, highs, weights, signatures, lows, middles, entries = oriented
    sums = np.zeros(len(ranks), np.float64)
    if not len(lows):
        return sums
    # Zero, except at the marked node's higher neighbours: one more than the triangles found, and the weight.
    tallies = np.zeros(len(ranks), np.uint32)
    closing_weights = np.zeros(len(ranks) if len(weights) else 0, np.float64)
    marked = middles[0]
    _mark(oriented, marked, tallies, closing_weights)
    for first in range(share * _RUN, len(lows), shares * _RUN):
        for edge in range(unsigned(first), unsigned(min(first + _RUN, len(lows)))):
            later = item_ahead(entries, edge)
            prefetch(highs, later)
            prefetch(highs, later + unsigned(_ENTRIES_IN_A_LINE))
            prefetch(offsets, item_ahead(lows, edge))
            prefetch(signatures, item_ahead(lows, edge))
            low, middle = lows[edge], middles[edge]
            if not signatures[low] & signatures[middle]:
                continue
            if middle != marked:
                _unmark(oriented, marked, tallies, closing_weights, sums)
                _mark(oriented, middle, tallies, closing_weights)
                marked = middle
            beyond = range(entries[edge] + unsigned(1), unsigned(offsets[low + 1]))
            found = 0.0
            if len(weights):
                for entry in beyond:
                    product = weights[entries[edge]] * weights[entry] * closing_weights[highs[entry]]
                    sums[highs[entry]] += product
                    found += product
            else:
                count = 0
                for entry in beyond:
                    high = highs[entry]
                    closes = tallies[high] > 0
                    tallies[high] += closes
                    count += closes
                found += count
            sums[low] += found
            sums[middle] += found
    _unmark(oriented, marked, tallies, closing_weights, sums)
    return sums
