"""How likely two nodes are to be linked, by NetworkX's formulas on the simple undirected graph.

With N the neighbours and d the degrees, over the common neighbours w other than the two nodes: their number,
that number over the size of the union of the two N (Jaccard), the sum of 1 / log d(w) (Adamic-Adar), or of
1 / d(w) (resource allocation). Preferential attachment is the product of the two degrees. A self-loop makes
a node its own neighbour, and adds 2 to its degree.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.best_pairs import BestPairs
from graph_kernels.algorithms.overlap import JACCARD, PLAIN, Overlap
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import NEIGHBORS

_ATTACHMENT = "preferential_attachment"


class _Degrees(NamedTuple):
    degrees: Floats


def link_score(graph: Graph, method: str, source: int, target: int) -> float:
    """Of two different nodes, linked already or not."""
    if method == _ATTACHMENT:
        return float(_degrees(graph)[[source, target]].prod())
    overlap = _overlap(graph, method)
    # By a self-loop, an end can be in both neighbourhoods. It counts once in the union, and not as shared.
    shared_ends = [
        end
        for end in (source, target)
        if all(end in _row(overlap.forward, node) for node in (source, target))
    ]
    overlap.shares[shared_ends] = 0
    overlap.sizes[target] -= len(shared_ends)
    return replace(overlap, skips_neighbors=False).around(source).value_of(target)


def links_from(graph: Graph, method: str, source: int) -> BestPairs:
    """To every node that is not yet a neighbour and has a positive score."""
    if method != _ATTACHMENT:
        return _overlap(graph, method).around(source)
    best = BestPairs(graph.num_nodes)
    _offer_products(graph, best, source, np.delete(np.arange(graph.num_nodes, dtype=np.uint32), source))
    return best


def best_links(graph: Graph, method: str, count: int, max_steps: float) -> BestPairs:
    if method != _ATTACHMENT:
        return _overlap(graph, method).best(count, max_steps)
    best, degrees = BestPairs(count), _degrees(graph)
    order = np.argsort(-degrees, kind="stable").astype(np.uint32)
    # This ends within about sqrt(2 * (edges + count)) nodes, among which `count` pairs must be unlinked.
    for rank in range(graph.num_nodes - 1):
        node, later = int(order[rank]), order[rank + 1 :]
        if degrees[node] * degrees[later[0]] <= best.threshold:
            break
        _offer_products(graph, best, node, later[: count + int(degrees[node])])
    return best


def _offer_products(graph: Graph, best: BestPairs, node: int, others: Indices) -> None:
    degrees = _degrees(graph)
    others = others[degrees[node] * degrees[others] > best.threshold]
    others = others[np.isin(others, _row(adjacency(graph, NEIGHBORS), node), invert=True)]
    best.offer(np.full(len(others), node, np.uint32), others, degrees[node] * degrees[others])


def _overlap(graph: Graph, method: str) -> Overlap:
    rows = adjacency(graph, NEIGHBORS)
    # A node of lower degree is no common neighbour.
    degrees = np.maximum(_degrees(graph), 2)
    if method == "adamic_adar":
        shares = 1 / np.log(degrees)
    else:
        shares = 1 / degrees if method == "resource_allocation" else np.ones(graph.num_nodes)
    sizes = np.diff(rows.offsets).astype(np.float64)
    return Overlap(rows, rows, shares, sizes, JACCARD if method == "jaccard" else PLAIN, skips_neighbors=True)


def _degrees(graph: Graph) -> Floats:
    def build() -> _Degrees:
        degrees = np.diff(adjacency(graph, NEIGHBORS).offsets).astype(np.float64)
        degrees[np.unique(graph.sources[graph.sources == graph.targets])] += 1
        return _Degrees(degrees)

    return graph.derived.get("simple-undirected-degrees", _Degrees, build).degrees


def _row(rows: Adjacency, node: int) -> Indices:
    return rows.neighbors[rows.offsets[node] : rows.offsets[node + 1]]
