"""How well groups of nodes keep to themselves, ignoring direction.

With W the total strength of all nodes, the modularity is the sum over groups of (twice the weight inside) / W
- resolution * (the group's strength / W) ** 2. A self-loop lies inside its node's group and adds twice to its
strength.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.aggregation import aggregate
from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.arrays import Floats, Indices
from graph_kernels.graph.adjacency import Adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import in_safe_range, refuse_negative_weights
from graph_kernels.intrinsics import unsigned
from graph_kernels.jit import kernel
from graph_kernels.threads import in_threads

_NODES_IN_A_SHARE = 1 << 15


class Level(NamedTuple):
    """A graph whose nodes may stand for groups. Once merged, its rows hold only the weight between them."""

    rows: Adjacency
    strengths: Floats

    def merged(self, labels: Indices, count: int) -> "Level":
        strengths = np.bincount(labels, self.strengths, count).astype(np.float64, copy=False)
        return Level(aggregate(self.rows, labels, count), strengths)

    def modularity(self, resolution: float) -> float:
        """Of a merged level. It is 0 where there is no weight."""
        return _modularity(self.rows.weights.sum(), self.strengths, resolution)

    def modularity_of(self, labels: Indices, resolution: float) -> float:
        """That of the level merged by `labels`, without merging it."""
        firsts = range(0, len(labels), _NODES_IN_A_SHARE)
        between = sum(
            in_threads(partial(_weight_between, self.rows, labels), firsts, len(self.rows.neighbors))
        )
        return _modularity(between, np.bincount(labels, self.strengths), resolution)

    def conductances(self) -> Floats:
        """Of a merged level: the weight that leaves each group, over its strength or the rest's if less.

        NaN where either is 0.
        """
        # Added up from both sides, since subtracting from the total would lose a small remainder.
        before, after = (
            np.append(0, np.cumsum(side))[:-1] for side in (self.strengths, self.strengths[::-1])
        )
        smaller = np.minimum(self.strengths, before + after[::-1])
        return row_strengths(self.rows, False) / np.where(smaller > 0, smaller, np.nan)


class _Strengths(NamedTuple):
    strengths: Floats


def first_level(graph: Graph, projection: Projection, method: str) -> Level:
    if projection.direction != "both":
        raise ValueError(f"{method} needs an undirected projection.")
    refuse_negative_weights(graph, projection, method)
    rows = in_safe_range(graph, projection)
    key = f"strengths-{projection.key(graph)}"
    return Level(rows, *graph.derived.get(key, _Strengths, lambda: _Strengths(row_strengths(rows, True))))


def _modularity(between: float, strengths: np.ndarray, resolution: float) -> float:
    total = strengths.sum()
    return float(1 - between / total - resolution * np.square(strengths / total).sum()) if total else 0.0


@kernel()
def _weight_between(rows: Adjacency, labels: Indices, first: int) -> float:
    """In the rows of one share of the nodes."""
    offsets, neighbors, weights = rows
    last = min(first + _NODES_IN_A_SHARE, len(labels))
    count = 0
    between = 0.0
    for node in range(unsigned(first), unsigned(last)):
        own = labels[node]
        for entry in range(offsets[node], offsets[node + unsigned(1)]):
            if len(weights):
                between += weights[entry] * (labels[neighbors[entry]] != own)
            else:
                count += labels[neighbors[entry]] != own
    return between + count
