"""Communities in which every node's label is one that weighs most among its neighbours.

Nodes take such a label in turn, keeping their own if it is one. Each change adds weight within communities,
so the process ends. A node is looked at again only after a neighbour has taken a label other than its own.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.coloring import greedy_colors
from graph_kernels.algorithms.gathering import SHORT_ROW, padded_row
from graph_kernels.algorithms.sweeps import WAITING, all_waiting, settle_by_blocks
from graph_kernels.arrays import Bytes, Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import in_safe_range, refuse_negative_weights
from graph_kernels.intrinsics import choose, item_ahead, prefetch, signed, unsigned
from graph_kernels.jit import kernel, subroutine

# A label must beat the node's own by this share, so that rounding never changes one.
_MARGIN = 1e-12
_WEIGHTS_IN_A_LINE = 8
_LOW_BITS = 0xFFFF_FFFF
_SCRAMBLER = 0x2545_F491_4F6C_DD1D


class _Order(NamedTuple):
    nodes: Indices


def semi_synchronous_labels(graph: Graph, projection: Projection) -> Indices:
    """Cordasco and Gargano (2010): the nodes of a colour change together; the highest label wins ties."""
    refuse_negative_weights(graph, projection, "Label propagation")
    rows = in_safe_range(graph, projection)

    def by_color() -> _Order:
        return _Order(np.argsort(greedy_colors(rows), kind="stable").astype(np.uint32))

    labels = np.arange(graph.num_nodes, dtype=np.uint32)
    # No two nodes of a colour are neighbours, so changing them in turn is changing them together.
    order = graph.derived.get("color-order", _Order, by_color).nodes
    votes, states = np.zeros(len(labels)), all_waiting(len(labels))
    while len(_sweep(rows, order, 0, states, votes, labels)):
        pass
    return labels


def asynchronous_labels(graph: Graph, projection: Projection, seed: int) -> Indices:
    """Raghavan, Albert and Kumara (2007): the order of the nodes and the winners of ties are random."""
    refuse_negative_weights(graph, projection, "Label propagation")
    rows = in_safe_range(graph, projection)
    random = np.random.default_rng(seed % 2**64)
    labels = np.arange(graph.num_nodes, dtype=np.uint32)
    salt = int(random.integers(1, 2**62))
    votes = np.zeros(len(labels))

    def settle(order: Indices, states: Bytes, gained: float) -> float:
        while len(order):
            order = _sweep(rows, order, salt, states, votes, labels)
        return gained

    settle_by_blocks(rows, random, 0.0, settle)
    return labels


@subroutine
def _draw(label: int, scrambler: int) -> int:
    """32 bits, the highest of which win a tie. The scrambler is odd, so no two labels draw alike."""
    return (signed(label) + 1) * scrambler & _LOW_BITS


@subroutine
def _count_few(heard: tuple[int, ...], degree: int, current: int, scrambler: int) -> int:
    """The winner in a short row. Loops of a fixed length are never mispredicted."""
    best = best_key = 0
    for position in range(SHORT_ROW):
        label = heard[position]
        # In half votes, of which the node's own label gets one more, to win any tie.
        half_votes = signed(label == current)
        for other in range(position, SHORT_ROW):
            half_votes += 2 * ((heard[other] == label) & (other < degree))
        key = half_votes << 32 | _draw(label, scrambler)
        best = choose(key > best_key, label, best)
        best_key = max(best_key, key)
    return best


@subroutine
def _count(heard: Indices, degree: int, current: int, scrambler: int, tallies: Out[Indices]) -> int:
    """The winner where edges weigh alike. Leaves the tallies at zero."""
    best = best_key = 0
    for position in range(degree):
        label = heard[position]
        tallies[label] += 1
        key = signed(tallies[label]) << 32 | _draw(label, scrambler)
        best = choose(key > best_key, label, best)
        best_key = max(best_key, key)
    stays = tallies[current] == best_key >> 32
    for position in range(degree):
        tallies[heard[position]] = 0
    return choose(stays, current, best)


@subroutine
def _weigh(
    weights: Floats, start: int, heard: Indices, degree: int, current: int, scrambler: int, votes: Out[Floats]
) -> int:
    """The winner by weight. Leaves the votes at zero."""
    most = 0.0
    for position in range(degree):
        label = heard[position]
        votes[label] += weights[unsigned(start + position)]
        most = max(most, votes[label])
    stays = votes[current] >= most * (1 - _MARGIN)
    best = best_key = 0
    for position in range(degree):
        label = heard[position]
        key = choose(votes[label] == most, _draw(label, scrambler), 0)
        best = choose(key > best_key, label, best)
        best_key = max(best_key, key)
        votes[label] = 0.0
    return choose(stays, current, best)


@kernel()
def _sweep(
    rows: Adjacency, order: Indices, salt: int, states: Out[Bytes], votes: Out[Floats], labels: Out[Indices]
) -> Indices:
    """Returns the nodes that it woke. The salt decides ties; with 0, the highest label wins them."""
    offsets, neighbors, weights = rows
    # The label of each neighbour in turn.
    heard = np.empty(len(labels), np.uint32)
    # A node can be woken once before its turn and once after.
    woken = np.empty(2 * len(labels) + 1, np.uint32)
    end = 0
    # Whole votes take half of the room, and add up sooner.
    tallies = votes.view(np.uint32)
    # The last winner of a count. Where one label sweeps the graph, it is a good guess at the next.
    favorite = 0
    for turn in range(len(order)):
        node = order[turn]
        if states[node] != WAITING:
            continue
        later = item_ahead(order, turn)
        prefetch(neighbors, offsets[later])
        prefetch(neighbors, offsets[later + unsigned(1)])
        if len(weights):
            prefetch(weights, offsets[later])
            prefetch(weights, offsets[later] + _WEIGHTS_IN_A_LINE)
            prefetch(weights, offsets[later + unsigned(1)])
        states[node] = 0
        start = signed(offsets[node])
        degree = signed(offsets[node + 1]) - start
        current = labels[node]
        scrambler = ((salt + signed(node)) * _SCRAMBLER >> 32 | 1) if salt else 1
        if 0 < degree <= SHORT_ROW and not len(weights):
            few = padded_row(neighbors, start, degree)
            theirs = (labels[few[0]], labels[few[1]], labels[few[2]], labels[few[3]])
            best = _count_few(theirs, degree, current, scrambler)
            labels[node] = best
            for position in range(SHORT_ROW):
                wakes = (best != current) & (theirs[position] != best) & (states[few[position]] == 0)
                states[few[position]] |= WAITING * wakes
                # Always written, and kept by advancing the end: a branch here would be mispredicted.
                woken[unsigned(end)] = few[position]
                end += wakes
            continue

        for_current = for_favorite = for_themselves = 0
        for position in range(degree):
            neighbor = neighbors[unsigned(start + position)]
            label = heard[position] = labels[neighbor]
            for_current += label == current
            for_favorite += label == favorite
            for_themselves += label == neighbor
        # A label with half of the votes cannot be beaten, which spares most nodes the count.
        if for_current * (1 if len(weights) else 2) >= degree:
            continue
        # Neighbours that keep their first labels all differ: one may back the favourite, and one a rival.
        most_for_a_rival = degree - for_favorite - max(for_themselves - 2, 0)
        if len(weights):
            favorite = _weigh(weights, start, heard, degree, current, scrambler, votes)
        elif for_favorite <= most_for_a_rival:
            favorite = _count(heard, degree, current, scrambler, tallies)
        if favorite != current:
            labels[node] = favorite
            first_woken = end
            for position in range(degree):
                neighbor = woken[unsigned(end)] = neighbors[unsigned(start + position)]
                end += (heard[position] != favorite) & (states[neighbor] == 0)
            for position in range(first_woken, end):
                states[woken[unsigned(position)]] = WAITING
    return woken[:end]
