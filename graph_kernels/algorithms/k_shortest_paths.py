"""The k cheapest paths between two nodes that visit no node twice, cheapest first.

Yen's algorithm ("Finding the K Shortest Loopless Paths in a Network", 1971), with Lawler's partition (1972),
under which no candidate is found twice. One search back from the target prices every edge by how much it adds
to the best route. Each detour then follows the free edges, and stops once it could not be among the k.
"""

from bisect import insort
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.bidirectional import chain
from graph_kernels.algorithms.heap import new_heap, pop, push
from graph_kernels.algorithms.shortest_paths import Path, costs_along, costs_from, path_between
from graph_kernels.arrays import Floats, Indices, Out
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.edges import total_weight
from graph_kernels.graph.projection import Projection
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel


class _Candidate(NamedTuple):
    """The best of the paths that share its nodes up to `fork` and do not go on from there to `barred`."""

    path: Path
    fork: int
    barred: list[int]


def k_shortest_paths(graph: Graph, projection: Projection, source: int, target: int, k: int) -> list[Path]:
    best = path_between(graph, projection, source, target)
    if best is None or k == 1:
        return [best] if best else []
    rows = adjacency(graph, projection)
    remaining = costs_from(graph, projection.reversed(), target)
    # Minus infinity keeps a search out of a node.
    extras = np.full(graph.num_nodes, np.inf)
    found: list[Path] = []
    candidates = [_Candidate(best, 0, [])]
    while candidates:
        path, first_fork, barred = candidates.pop(0)
        found.append(path)
        if not (wanted := k - len(found)):
            break
        extras[path.nodes] = -np.inf
        # Late forks go first: their searches are short, and bound those that follow.
        for fork in range(len(path.nodes) - 2, first_fork - 1, -1):
            node, successor = path.nodes[fork : fork + 2].tolist()
            extras[successor] = np.inf
            avoided = [successor, *barred] if fork == first_fork else [successor]
            dearest = candidates[-1].path.costs[-1] if len(candidates) == wanted else np.inf
            allowance = float(dearest) - float(path.costs[fork]) - float(remaining[node])
            detour = _detour(rows, remaining, node, target, np.array(avoided, np.uint32), allowance, extras)
            if len(detour):
                nodes = np.concatenate([path.nodes[:fork], detour[::-1]])
                costs = costs_along(rows, nodes)
                total_weight(costs[-1:])
                insort(candidates, _Candidate(Path(nodes, costs), fork, avoided), key=_cost)
                del candidates[wanted:]
        extras[path.nodes] = np.inf
    return sorted(found, key=lambda path: path.costs[-1])


def _cost(candidate: _Candidate) -> float:
    return float(candidate.path.costs[-1])


@kernel()
def _detour(
    rows: Adjacency,
    remaining: Floats,
    start: int,
    target: int,
    avoided: Indices,
    allowance: float,
    extras: Out[Floats],
) -> Indices:
    """The best path, backwards, whose first step is not `avoided` and that adds less than `allowance`."""
    offsets, neighbors, weights = rows
    parents = np.empty(len(extras), np.uint32)
    reached = np.empty(len(extras), np.uint32)
    num_reached = 0
    # Nodes at the end of a free edge skip the heap, so that ties are searched depth first.
    stack = np.empty(len(extras), np.uint32)
    stack[0] = parents[start] = start
    height = 1
    keys, nodes = new_heap(len(neighbors))
    size = 0
    extra = 0.0
    while (height or size) and extras[target] > extra:
        if height:
            height -= 1
            node = stack[height]
        else:
            extra = keys[0]
            node = nodes[0]
            size = pop(keys, nodes, size)
            if extra > extras[node]:
                continue
        for entry in range(offsets[node], offsets[node + 1]):
            neighbor = neighbors[entry]
            weight = weights[entry] if len(weights) else 1.0
            offered = extra + max(0.0, remaining[neighbor] + weight - remaining[node])
            if offered >= min(allowance, extras[neighbor]) or (node == start and neighbor in avoided):
                continue
            if extras[neighbor] == np.inf:
                reached[num_reached] = neighbor
                num_reached += 1
            extras[neighbor] = offered
            parents[neighbor] = node
            if offered == extra:
                stack[height] = neighbor
                height += 1
            else:
                size = push(keys, nodes, size, offered, unsigned(neighbor))
    arrived = extras[target] < np.inf
    for position in range(num_reached):
        extras[reached[position]] = np.inf
    return chain(parents, target) if arrived else np.empty(0, np.uint32)
