"""The one search behind simple cycles and simple paths: ways back to a root that visit no node twice.

Edges have ranks. A circuit starts along an opening edge, and goes on along edges whose ranks lie within the
opening's window. It is found depth first, pruned by the hops back to the root, which a breadth-first search
counts from the other end. Lengths are searched in rising bands (Korf, "Depth-first iterative-deepening",
1985), so a search that stops early has found the short circuits.
"""

from typing import Literal, NamedTuple

import numpy as np

from graph_kernels.algorithms.bisection import first_at_least
from graph_kernels.arrays import NO_INDEX, Indices, Integers, Out
from graph_kernels.intrinsics import signed
from graph_kernels.jit import kernel, subroutine

# A search stops once its circuits have this many steps in all.
MOST_STEPS = 5_000_000
_NEVER = int(NO_INDEX)
# Finding a row costs about as much as reading this many of its edges.
_COST_OF_A_ROW = 4


class Lanes(NamedTuple):
    """Rows of edges, each row by rising rank."""

    offsets: Indices
    neighbors: Indices
    ranks: Indices


class Openings(NamedTuple):
    """Edges from `roots` to `firsts`. What follows one has a rank from its floor to below its ceiling."""

    roots: Indices
    firsts: Indices
    ranks: Indices
    floors: Indices
    ceilings: Indices


class Course(NamedTuple):
    forward: Lanes
    backward: Lanes
    openings: Openings
    # By rank, the least rank that may come next. Empty where edges may come in any order.
    successors: Indices


class Circuits(NamedTuple):
    """Laid end to end. Each step has the node that it arrives at, and its edge's rank."""

    nodes: Indices
    ranks: Indices
    sizes: Integers
    # Which limit ended the search, if one did. `effort` leaves it open whether there are more.
    stopped_by: Literal["count", "size", "effort"] | None = None
    effort_left: float = 0


def circuits(
    course: Course, shortest: int, longest: int, most: int, effort: float, *, deepen: bool = True
) -> Circuits:
    """Up to `most` circuits of `shortest` to `longest` steps. `effort` is the most edges to read."""
    forward, backward, openings, successors = course
    longest = min(longest, len(forward.offsets) - 1)
    most = min(most, MOST_STEPS)
    parts = [(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, np.int64))]
    low, high = shortest, shortest if deepen else longest
    count = steps = 0
    while low <= longest and count <= most and steps < MOST_STEPS and effort > 0:
        # With one opening a full count of hops is cheap. With many, the two searches meet half way.
        reach = high if len(openings.roots) == 1 else high // 2
        limits = (low, high, reach, most + 1 - count, MOST_STEPS - steps, effort)
        nodes, ranks, sizes, low, effort = _search(forward, backward, openings, successors, *limits)
        parts.append((nodes, ranks, sizes))
        count, steps = count + len(sizes), steps + len(nodes)
        high = min(longest, max(low, shortest + (low - shortest) ** 2 // 4))
    nodes, ranks, sizes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if count > most:
        steps -= sizes[-1]
        return Circuits(nodes[:steps], ranks[:steps], sizes[:-1], "count", effort)
    if steps >= MOST_STEPS:
        return Circuits(nodes, ranks, sizes, "size", effort)
    return Circuits(nodes, ranks, sizes, None if effort > 0 else "effort", effort)


@subroutine
def _count_hops(
    backward: Lanes, root: int, floor: int, ceiling: int, reach: int, hops: Out[Indices], queue: Out[Indices]
) -> tuple[int, int, int]:
    """Returns how many nodes it reached, the least hops of any other, and its effort."""
    offsets, neighbors, ranks = backward
    queue[0] = root
    hops[root] = 0
    end = 1
    effort = 0
    position = 0
    while position < end:
        node = queue[position]
        if hops[node] >= reach:
            return end, reach + 1, effort
        entry = first_at_least(ranks, offsets[node], offsets[node + 1], floor)
        while entry < offsets[node + 1] and ranks[entry] < ceiling:
            if hops[neighbors[entry]] == NO_INDEX:
                hops[neighbors[entry]] = hops[node] + 1
                queue[end] = neighbors[entry]
                end += 1
            entry += 1
            effort += 1
        position += 1
        effort += _COST_OF_A_ROW
    return end, _NEVER, effort


@kernel()
def _search(
    forward: Lanes,
    backward: Lanes,
    openings: Openings,
    successors: Indices,
    shortest: int,
    longest: int,
    reach: int,
    most: int,
    most_steps: int,
    effort: float,
) -> tuple[Indices, Indices, Integers, int, float]:
    """Also returns the least length that a longer circuit could have, and the effort left."""
    offsets, neighbors, ranks = forward
    num_nodes = len(offsets) - 1
    found_nodes = np.empty(most_steps + num_nodes, np.uint32)
    found_ranks = np.empty(most_steps + num_nodes, np.uint32)
    sizes = np.empty(most, np.int64)
    count = steps = 0
    hops = np.full(num_nodes, NO_INDEX, np.uint32)
    queue = np.empty(num_nodes, np.uint32)
    num_reached = beyond = 0
    counted = (-1, 0, 0)
    on_path = np.zeros(num_nodes, np.uint8)
    path_nodes = np.empty(num_nodes, np.uint32)
    path_ranks = np.empty(num_nodes, np.uint32)
    cursors = np.empty(num_nodes, np.uint32)
    next_length = _NEVER
    for opening in range(len(openings.roots)):
        root = signed(openings.roots[opening])
        floor = signed(openings.floors[opening])
        ceiling = signed(openings.ceilings[opening])
        # Hops counted in a wider window still bound those in this one.
        if root != counted[0] or floor < counted[1] or ceiling > counted[2]:
            for position in range(num_reached):
                hops[queue[position]] = NO_INDEX
            num_reached, beyond, spent = _count_hops(backward, root, floor, ceiling, reach, hops, queue)
            counted = (root, floor, ceiling)
            effort -= spent
        depth = 0
        node = openings.firsts[opening]
        rank = openings.ranks[opening]
        while True:
            effort -= 1
            path_nodes[depth] = node
            path_ranks[depth] = rank
            least_length = depth + 1 + min(signed(hops[node]), beyond)
            if node == root and least_length >= shortest:
                for step in range(least_length):
                    found_nodes[steps + step] = path_nodes[step]
                    found_ranks[steps + step] = path_ranks[step]
                sizes[count] = least_length
                steps += least_length
                count += 1
            elif node == root or on_path[node]:
                pass
            elif least_length > longest:
                next_length = min(next_length, least_length)
            else:
                on_path[node] = 1
                least_rank = signed(successors[rank]) if len(successors) else floor
                cursors[depth] = first_at_least(ranks, offsets[node], offsets[node + 1], least_rank)
                depth += 1
                effort -= _COST_OF_A_ROW
            if count == most or steps >= most_steps or effort <= 0:
                return found_nodes[:steps], found_ranks[:steps], sizes[:count], next_length, effort
            while depth and (
                cursors[depth - 1] == offsets[path_nodes[depth - 1] + 1]
                or ranks[cursors[depth - 1]] >= ceiling
            ):
                depth -= 1
                on_path[path_nodes[depth]] = 0
            if not depth:
                break
            node = neighbors[cursors[depth - 1]]
            rank = ranks[cursors[depth - 1]]
            cursors[depth - 1] += 1
    return found_nodes[:steps], found_ranks[:steps], sizes[:count], next_length, effort
