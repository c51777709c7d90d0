"""The maximal cliques: sets of nodes that are all linked, and that no other node could join.

Bron and Kerbosch's search with Tomita's pivot, once from each node, for the cliques where it has the lowest
degree (after Eppstein, Löffler and Strash, "Listing All Maximal Cliques in Sparse Graphs in Near-Optimal
Time", 2010). Its candidates are then few, and sets of them are rows of bits. Hubs go first, so a search that
is cut short has seen the largest cliques. Direction, parallel edges and self-loops play no part.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.triangles import upward_edges
from graph_kernels.arrays import NO_INDEX, Bytes, Indices, Integers, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS
from graph_kernels.intrinsics import count_ones, signed, unsigned
from graph_kernels.jit import kernel, subroutine

_UNLIMITED = 2**62


class Cliques(NamedTuple):
    total: int
    is_complete: bool
    largest: Indices
    # How many of the cliques found hold each node.
    memberships: Integers
    # If listed, their nodes end to end, and their sizes.
    nodes: Indices
    sizes: Indices


def maximal_cliques(
    graph: Graph,
    *,
    holding: int | None = None,
    max_steps: int | None = None,
    max_listed: int = 0,
    max_rows: int = 0,
    only_largest: bool = False,
) -> Cliques:
    """Listing stops the search once either limit is reached. `only_largest` skips cliques that cannot be."""
    rows = adjacency(graph, NEIGHBORS)
    allowed = np.full(graph.num_nodes, holding is None, np.uint8)
    if holding is not None:
        allowed[rows.neighbors[rows.offsets[holding] : rows.offsets[holding + 1]]] = allowed[holding] = 1
    roots = np.flatnonzero(allowed)
    roots = roots[np.argsort(-np.diff(rows.offsets)[roots].astype(np.int64), kind="stable")]
    limits = (max_steps or _UNLIMITED, max_listed, max_rows)
    return Cliques(*_search(rows, upward_edges(graph), roots, allowed, *limits, only_largest))


@subroutine
def _links(
    rows: Adjacency, upward: Adjacency, root: int, allowed: Bytes, places: Out[Indices]
) -> tuple[Indices, np.ndarray]:
    """The root's candidates, and which of them each of its neighbours joins, candidates first."""
    candidates = upward.neighbors[upward.offsets[root] : upward.offsets[root + 1]]
    candidates = candidates[allowed[candidates] > 0]
    for place in range(len(candidates)):
        places[candidates[place]] = place
    links = np.zeros((rows.offsets[root + 1] - rows.offsets[root], len(candidates) // 64 + 1), np.uint64)
    count = len(candidates)
    for neighbor in rows.neighbors[rows.offsets[root] : rows.offsets[root + 1]]:
        if neighbor == root or not allowed[neighbor]:
            continue
        row = signed(places[neighbor])
        if row == NO_INDEX:
            row = count
            count += 1
        for entry in range(upward.offsets[neighbor], upward.offsets[neighbor + 1]):
            place = signed(places[upward.neighbors[entry]])
            if place != NO_INDEX:
                links[row, place // 64] |= unsigned(1) << unsigned(place % 64)
                if row < len(candidates):
                    links[place, row // 64] |= unsigned(1) << unsigned(row % 64)
    for candidate in candidates:
        places[candidate] = NO_INDEX
    return candidates, links[:count]


@subroutine
def _lowest_bit(bits: int) -> int:
    return count_ones(~bits & (bits - unsigned(1)))


@subroutine
def _shared(links: np.ndarray, row: int, sets: np.ndarray, depth: int) -> int:
    count = 0
    for word in range(links.shape[1]):
        count += count_ones(links[row, word] & sets[depth, word])
    return count


@subroutine
def _pivot(
    links: np.ndarray, open_: np.ndarray, tried: np.ndarray, depth: int, lower: Integers, num_lower: int
) -> int:
    """Whichever node could join the clique, or once could, and is linked to most of the open candidates."""
    pivot = 0
    most = -1
    for position in range(num_lower):
        shared = _shared(links, lower[position], open_, depth)
        if shared > most:
            pivot, most = lower[position], shared
    for word in range(links.shape[1]):
        bits = open_[depth, word] | tried[depth, word]
        while bits:
            row = word * 64 + _lowest_bit(bits)
            bits &= bits - unsigned(1)
            shared = _shared(links, row, open_, depth)
            if shared > most:
                pivot, most = row, shared
    return pivot


@subroutine
def _may_hold(links: np.ndarray, open_: np.ndarray, depth: int, size: int) -> bool:
    """False if greedy colouring gives the open candidates too few colours for a clique of this size."""
    uncolored = open_[depth].copy()
    free = np.empty_like(uncolored)
    for _ in range(size - 1):
        free[:] = uncolored
        for word in range(len(free)):
            while free[word]:
                place = _lowest_bit(free[word])
                uncolored[word] ^= unsigned(1) << unsigned(place)
                free[word] ^= unsigned(1) << unsigned(place)
                for later in range(word, len(free)):
                    free[later] &= ~links[word * 64 + place, later]
    return bool(uncolored.any())


@subroutine
def _keep_linked(links: np.ndarray, lower: Out[Integers], num_lower: int, word: int, bit: int) -> int:
    """Moves to the front those that are linked to one candidate, and returns how many they are."""
    kept = 0
    for position in range(num_lower):
        if links[lower[position], word] & bit:
            lower[kept], lower[position] = lower[position], lower[kept]
            kept += 1
    return kept


@kernel()
def _search(
    rows: Adjacency,
    upward: Adjacency,
    roots: Integers,
    allowed: Bytes,
    max_steps: int,
    max_listed: int,
    max_rows: int,
    only_largest: bool,
) -> tuple[int, bool, Indices, Integers, Indices, Indices]:
    places = np.full(len(allowed), NO_INDEX, np.uint32)
    memberships = np.zeros(len(allowed), np.int64)
    clique = np.empty(len(allowed), np.uint32)
    largest = clique[:0].copy()
    listed = np.empty(max_rows + len(allowed), np.uint32)
    sizes = np.empty(min(max_listed, max_rows), np.uint32)
    count = 0
    num_rows = 0
    for root in roots:
        if only_largest and upward.offsets[root + 1] - upward.offsets[root] < len(largest):
            continue
        candidates, links = _links(rows, upward, root, allowed, places)
        words = links.shape[1]
        # At each depth: the candidates that may still join, that have had their turn, and that await it.
        open_ = np.zeros((len(candidates) + 1, words), np.uint64)
        tried = np.zeros_like(open_)
        waiting = np.zeros_like(open_)
        for place in range(len(candidates)):
            open_[0, place // 64] |= unsigned(1) << unsigned(place % 64)
        # The neighbours of lower degree. The first `num_lower[depth]` are linked to the whole clique.
        lower = np.arange(len(candidates), len(links))
        num_lower = np.full(len(open_), len(lower))
        clique[0] = root
        depth = 0
        is_new = True
        while depth >= 0:
            if is_new:
                num_open = 0
                num_tried = 0
                for word in range(words):
                    num_open += count_ones(open_[depth, word])
                    num_tried += count_ones(tried[depth, word])
                max_steps -= (num_open + num_tried + num_lower[depth] + 8) * words
                is_maximal = num_open + num_tried + num_lower[depth] == 0
                is_full = max_listed > 0 and (count == max_listed or num_rows >= max_rows)
                if max_steps < 0 or (is_maximal and is_full):
                    return count, False, largest, memberships, listed[:num_rows], sizes[:count]
                if is_maximal:
                    for position in range(depth + 1):
                        memberships[clique[position]] += 1
                    if depth >= len(largest):
                        largest = np.sort(clique[: depth + 1])
                    if max_listed:
                        listed[num_rows : num_rows + depth + 1] = np.sort(clique[: depth + 1])
                        num_rows += depth + 1
                        sizes[count] = depth + 1
                    count += 1
                if num_open and (not only_largest or _may_hold(links, open_, depth, len(largest) - depth)):
                    pivot = _pivot(links, open_, tried, depth, lower, num_lower[depth])
                    for word in range(words):
                        waiting[depth, word] = open_[depth, word] & ~links[pivot, word]
            word = 0
            while word < words and not waiting[depth, word]:
                word += 1
            is_new = word < words
            if not is_new:
                depth -= 1
                continue
            place = word * 64 + _lowest_bit(waiting[depth, word])
            bit = unsigned(1) << unsigned(place % 64)
            for each in range(words):
                open_[depth + 1, each] = open_[depth, each] & links[place, each]
                tried[depth + 1, each] = tried[depth, each] & links[place, each]
            num_lower[depth + 1] = _keep_linked(links, lower, num_lower[depth], word, bit)
            waiting[depth, word] ^= bit
            open_[depth, word] ^= bit
            tried[depth, word] ^= bit
            depth += 1
            clique[depth] = candidates[place]
    return count, True, largest, memberships, listed[:num_rows], sizes[:count]
