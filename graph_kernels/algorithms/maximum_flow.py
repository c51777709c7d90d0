"""A maximum flow between two different nodes, and a minimum cut, for real capacities of zero or more.

Dinitz's algorithm (1970), with each phase's levels found from both ends (Bläsius, Friedrich and Weyand,
"Efficiently Computing Maximum Flows in Scale-Free Networks", 2021). Every shortest route crosses from one
search to the other, and is traced from there down to both roots. A search that runs out is one side of a cut.

A full edge's flow is set to its capacity, never added up to it, so rounding cannot leave a sliver open and no
tolerance is needed.

`sign` is 1 for the source's search and -1 for the target's. A node's depth, counted from 1, has its search's
sign. A step is an entry with a sign: it carries flow out of the entry's row if that is 1, and otherwise in.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graph_kernels.algorithms.bisection import first_at_least
from graph_kernels.arrays import Bytes, Floats, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS, Projection
from graph_kernels.intrinsics import choose, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

# The bits of an entry's openings: whether it has room for more flow out of its row, and into it.
OUTWARD = 1
_INWARD = 2


class Network(NamedTuple):
    """A row holds the neighbours in either direction, with the capacities to them and from them."""

    offsets: Indices
    neighbors: Indices
    outward: Floats
    inward: Floats
    # While nothing flows. A search reads a byte of these in place of a capacity and a flow.
    openings: Bytes


class _Openings(NamedTuple):
    openings: Bytes


class _Capacities(NamedTuple):
    outward: Floats
    inward: Floats


class Flow(NamedTuple):
    network: Network
    # The net flow out along each entry.
    flows: Floats
    # One side of a minimum cut: the source's if `sign` is 1, and the target's if it is -1.
    side: Indices
    sign: int


def maximum_flow(graph: Graph, projection: Projection, source: int, target: int) -> Flow:
    network = network_of(graph, projection)
    flows = np.zeros(len(network.neighbors))
    return Flow(network, flows, *_dinitz(network, source, target, flows))


def network_of(graph: Graph, projection: Projection) -> Network:
    rows = adjacency(graph, projection)
    key = projection.key(graph)
    if projection.canonical(graph).direction == "both" and len(rows.weights):
        outward = inward = rows.weights
    else:
        directed, rows = rows, adjacency(graph, NEIGHBORS)
        outward, inward = graph.derived.get(f"capacities-{key}", _Capacities, lambda: _spread(directed, rows))

    def build() -> _Openings:
        return _Openings(np.uint8(OUTWARD) * (outward > 0) | np.uint8(_INWARD) * (inward > 0))

    (openings,) = graph.derived.get(f"openings-{key}", _Openings, build)
    return Network(rows.offsets, rows.neighbors, outward, inward, openings)


@kernel()
def _spread(rows: Adjacency, both: Adjacency) -> _Capacities:
    outward = np.zeros(len(both.neighbors))
    inward = np.empty(len(both.neighbors))
    # Rows are sorted, so a row's mirrors are met in its own order.
    mirrors = both.offsets.copy()
    for node in range(len(rows.offsets) - 1):
        own = signed(rows.offsets[node])
        for entry in range(both.offsets[node], both.offsets[node + 1]):
            neighbor = both.neighbors[entry]
            if own < rows.offsets[node + 1] and rows.neighbors[own] == neighbor:
                outward[entry] = rows.weights[own] if len(rows.weights) else 1.0
                own += 1
            inward[mirrors[neighbor]] = outward[entry]
            mirrors[neighbor] += 1
    return _Capacities(outward, inward)


@subroutine
def _capacity(network: Network, entry: int, sign: int) -> float:
    return network.outward[entry] if sign > 0 else network.inward[entry]  # type: ignore[no-any-return]


@subroutine
def _way(sign: int) -> int:
    return choose(sign > 0, OUTWARD, _INWARD)


@subroutine
def _descend(
    network: Network,
    openings: Bytes,
    depths: NDArray[np.int32],
    cursors: Out[Indices],
    steps: Out[Integers],
    first: int,
    tip: int,
    stride: int,
) -> int:
    """Extends the half of a route that fills `steps[first:tip:stride]`, from the node at `tip` to its root.

    Returns the new tip, or -1 if the half's first node is cut off.
    """
    offsets, neighbors = network[:2]
    # The half is kept as far as the first step that has been filled since it was traced.
    kept = first
    while kept != tip and openings[steps[kept, 1]] & _way(steps[kept, 2]):
        kept += stride
    tip = kept
    node = unsigned(steps[tip, 0])
    sign = 1 if depths[node] > 0 else -1
    while depths[node] != sign:
        entry, end = unsigned(cursors[node]), offsets[node + unsigned(1)]
        lower = depths[node] - sign
        while entry < end and not (depths[neighbors[entry]] == lower and openings[entry] & _way(-sign)):
            entry += unsigned(1)
        cursors[node] = entry
        if entry < end:
            steps[tip] = (signed(node), signed(entry), -sign)
            tip += stride
            node = unsigned(neighbors[entry])
        elif tip == first:
            return -1
        else:
            tip -= stride
            node = unsigned(steps[tip, 0])
            cursors[node] += 1
    steps[tip, 0] = node
    return tip


@subroutine
def augment(network: Network, flows: Out[Floats], openings: Out[Bytes], steps: Integers) -> float:
    """Each step is a node, an entry in its row, and a sign. Returns the amount that they could all take."""
    offsets, neighbors = network[:2]
    amount = np.inf
    for step in range(len(steps)):
        entry, sign = unsigned(steps[step, 1]), steps[step, 2]
        amount = min(amount, _capacity(network, entry, sign) - sign * flows[entry])
    for step in range(len(steps)):
        node, entry, sign = steps[step, 0], unsigned(steps[step, 1]), steps[step, 2]
        capacity = _capacity(network, entry, sign)
        flow = sign * flows[entry]
        flow = capacity if capacity - flow <= amount else min(capacity, flow + amount)
        has_room = flow < capacity
        has_room_back = -flow < _capacity(network, entry, -sign)
        neighbor = neighbors[entry]
        mirror = unsigned(first_at_least(neighbors, offsets[neighbor], offsets[neighbor + 1], node))
        flows[entry] = sign * flow
        flows[mirror] = -sign * flow
        openings[entry] = has_room * _way(sign) + has_room_back * _way(-sign)
        openings[mirror] = has_room * _way(-sign) + has_room_back * _way(sign)
    return amount


@subroutine
def _fill_crossing(
    network: Network,
    flows: Out[Floats],
    openings: Out[Bytes],
    depths: NDArray[np.int32],
    cursors: Out[Indices],
    steps: Out[Integers],
) -> None:
    """Augments through the middle step, which joins the two searches, until it is full or cut off.

    The halves of the route grow away from it, on either side.
    """
    middle = len(steps) // 2
    node, entry, sign = steps[middle, 0], steps[middle, 1], steps[middle, 2]
    low, high = middle - 1, middle + 1
    steps[low, 0] = node
    steps[high, 0] = network.neighbors[entry]
    while openings[entry] & _way(sign):
        high = _descend(network, openings, depths, cursors, steps, middle + 1, high, 1)
        if high < 0:
            return
        low = _descend(network, openings, depths, cursors, steps, middle - 1, low, -1)
        if low < 0:
            return
        augment(network, flows, openings, steps[low + 1 : high])


@kernel()
def _dinitz(network: Network, source: int, target: int, flows: Out[Floats]) -> tuple[Indices, int]:
    offsets, neighbors = network[:2]
    openings = network.openings.copy()
    num_nodes = len(offsets) - 1
    depths = np.zeros(num_nodes, np.int32)
    cursors = np.empty(num_nodes, np.uint32)
    steps = np.empty((2 * num_nodes + 1, 3), np.int64)
    queues = np.empty((2, num_nodes + 1), np.uint32)
    starts = np.zeros(2, np.int64)
    ends = np.zeros(2, np.int64)
    frontier_edges = np.zeros(2, np.int64)
    while True:
        for side, root in enumerate((source, target)):
            for position in range(ends[side]):
                depths[queues[side, position]] = 0
            depths[root] = 1 - 2 * side
            queues[side, 0] = root
            starts[side] = 0
            ends[side] = 1
            frontier_edges[side] = 0
        met = False
        while not met:
            side = 1 if frontier_edges[1] < frontier_edges[0] else 0
            sign = 1 - 2 * side
            queue = queues[side]
            end = ends[side]
            depth = depths[queue[starts[side]]] + sign
            for position in range(starts[side], ends[side]):
                node = queue[unsigned(position)]
                for entry in range(offsets[node], offsets[node + 1]):
                    neighbor = neighbors[entry]
                    known = depths[neighbor]
                    is_open = openings[entry] & _way(sign) != 0
                    # Always written, and kept by advancing the end: a branch here would be mispredicted.
                    is_new = is_open & (known == 0)
                    depths[neighbor] = known + depth * is_new
                    queue[unsigned(end)] = neighbor
                    end += is_new
                    if sign * known < 0 and is_open:
                        met = True
                        steps[num_nodes] = (signed(node), signed(entry), sign)
                        _fill_crossing(network, flows, openings, depths, cursors, steps)
            if end == ends[side] and not met:
                return queue[:end], sign
            starts[side] = ends[side]
            ends[side] = end
            edges = 0
            for position in range(starts[side], starts[side] if met else end):
                node = queue[unsigned(position)]
                first = cursors[node] = offsets[node]
                edges += signed(offsets[node + 1] - first)
                prefetch(neighbors, first)
                prefetch(openings, first)
            frontier_edges[side] = edges
