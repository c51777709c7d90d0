"""Scores for pairs of nodes by the neighbours that they share.

A node's overlap with all others is one row of a sparse product, summed in a dense array (Gustavson, 1978).
The search for the best pairs visits nodes by a falling bound on their scores, and ends once no bound beats
the pairs in hand.
"""

import math
from dataclasses import dataclass

import numpy as np

from graph_kernels.algorithms.best_pairs import BestPairs
from graph_kernels.arrays import Floats, Indices, Mask, Out
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.intrinsics import signed, unsigned
from graph_kernels.jit import kernel, subroutine

# What the overlap is divided by: nothing, the union, the smaller size, or the sizes' geometric mean.
PLAIN, JACCARD, SMALLER, COSINE = range(4)

# Merging a batch costs about this many steps, and this many more for each pair.
_STEPS_PER_BATCH = 20_000
_STEPS_PER_PAIR = 30
# Rows are thinned once the search has cost several times what thinning them does.
_STEPS_PER_THINNED_ENTRY = 20.0


@dataclass(frozen=True)
class Overlap:
    """A shared neighbour adds its share. With weights it adds the lesser, or for COSINE their product."""

    forward: Adjacency
    backward: Adjacency
    shares: Floats
    sizes: Floats
    measure: int
    skips_neighbors: bool

    def around(self, source: int) -> BestPairs:
        """Every pair of this node that has a positive score."""
        return self._search(np.array([source], np.uint32), np.full(1, math.inf), len(self.sizes), math.inf)

    def best(self, count: int, max_steps: float) -> BestPairs:
        """Each pair of nodes is considered once."""
        shares = self.shares[self.forward.neighbors]
        if self.measure == PLAIN:
            bounds = row_sums(self.forward, shares)
            order = np.argsort(-bounds, kind="stable")
        else:
            # Any node may score 1. Small ones are the likeliest to, and the quickest to visit.
            bounds = np.ones(len(self.sizes))
            order = np.argsort(np.diff(self.forward.offsets), kind="stable")
        return self._search(order.astype(np.uint32), bounds[order], count, max_steps)

    def _search(self, order: Indices, bounds: Floats, count: int, max_steps: float) -> BestPairs:
        best, num_nodes = BestPairs(count), len(self.sizes)
        scoring = (self.shares, self.sizes, self.measure, self.skips_neighbors)
        scratch = (np.zeros(num_nodes, np.bool_), np.zeros(num_nodes), np.empty(num_nodes + 1, np.uint32))
        room = count + num_nodes
        found = (np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room))
        backward = self.backward
        until_thinning = _steps_worth_thinning(backward)
        while len(order) and bounds[0] > best.threshold:
            if max_steps <= 0:
                best.is_complete = False
                break
            if until_thinning <= 0:
                # Only a node that is yet to be visited, and whose bound is high enough, can still pair up.
                backward = _only_to(backward, order[bounds > best.threshold])
                until_thinning = _steps_worth_thinning(backward)
            plan = (order, bounds, best.threshold, min(max_steps, until_thinning))
            visited, steps, size = _scan(self.forward, backward, *scoring, *plan, *scratch, *found)
            best.offer(found[0][:size], found[1][:size], found[2][:size])
            order, bounds = order[visited:], bounds[visited:]
            until_thinning -= steps
            max_steps -= steps + _STEPS_PER_BATCH + _STEPS_PER_PAIR * (count + size)
        return best


def _steps_worth_thinning(rows: Adjacency) -> float:
    return _STEPS_PER_THINNED_ENTRY * (len(rows.offsets) + len(rows.neighbors))


def _only_to(rows: Adjacency, nodes: Indices) -> Adjacency:
    is_wanted = np.zeros(len(rows.offsets), np.bool_)
    is_wanted[nodes] = True
    kept = np.flatnonzero(is_wanted[rows.neighbors])
    weights = rows.weights[kept] if len(rows.weights) else rows.weights
    return Adjacency(np.searchsorted(kept, rows.offsets).astype(np.uint32), rows.neighbors[kept], weights)


def row_sums(rows: Adjacency, values: Floats) -> Floats:
    sums = np.zeros(len(rows.offsets) - 1)
    filled = np.flatnonzero(np.diff(rows.offsets))
    sums[filled] = np.add.reduceat(values, rows.offsets[filled])
    return sums


@subroutine
def _score(measure: int, overlap: float, size: float, other_size: float) -> float:
    if measure == PLAIN:
        return overlap
    if measure == JACCARD:
        return min(1.0, overlap / (size + other_size - overlap))
    if measure == SMALLER:
        return min(1.0, overlap / min(size, other_size))
    return min(1.0, overlap / math.sqrt(size * other_size))


@kernel()
def _scan(
    forward: Adjacency,
    backward: Adjacency,
    shares: Floats,
    sizes: Floats,
    measure: int,
    skips_neighbors: bool,
    order: Indices,
    bounds: Floats,
    threshold: float,
    max_steps: float,
    is_visited: Out[Mask],
    overlaps: Out[Floats],
    touched: Out[Indices],
    sources: Out[Indices],
    targets: Out[Indices],
    values: Out[Floats],
) -> tuple[int, int, int]:
    """Lists pairs that beat the threshold until another node's might not fit. `overlaps` stays all zero.

    Returns the nodes visited, the steps taken and the pairs listed.
    """
    weighted = len(forward.weights) > 0
    visited = steps = size = 0
    while visited < len(order) and bounds[visited] > threshold and steps < max_steps:
        if size + len(sizes) >= len(values):
            break
        node = order[visited]
        visited += 1
        is_visited[node] = True
        num_touched = 0
        for entry in range(forward.offsets[node], forward.offsets[node + 1]):
            middle = forward.neighbors[entry]
            added = shares[middle]
            steps += signed(backward.offsets[middle + 1]) - signed(backward.offsets[middle])
            for onward in range(backward.offsets[middle], backward.offsets[middle + 1]):
                if weighted:
                    near, far = forward.weights[entry], backward.weights[onward]
                    added = near * far if measure == COSINE else min(near, far)
                other = backward.neighbors[onward]
                # Written always, and kept only the first time that something is added.
                touched[unsigned(num_touched)] = other
                num_touched += (overlaps[other] == 0) & (added > 0)
                overlaps[other] += added
        if skips_neighbors:
            for entry in range(forward.offsets[node], forward.offsets[node + 1]):
                overlaps[forward.neighbors[entry]] = 0
        for place in range(num_touched):
            other = touched[place]
            value = _score(measure, overlaps[other], sizes[node], sizes[other])
            overlaps[other] = 0
            if value > threshold and not is_visited[other]:
                sources[size] = node
                targets[size] = other
                values[size] = value
                size += 1
        # Scoring a pair costs a few steps.
        steps += 3 * num_touched
    return visited, steps, size
