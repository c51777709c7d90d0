"""The leading eigenvector of a matrix with no negative item: eigenvector centrality and HITS.

The answer is what power iteration from equal scores tends to. So a component with a smaller eigenvalue scores
0, and components that tie share the score. Symmetric matrices get there sooner by Lanczos's method (1950).
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from graph_kernels.algorithms.products import Operator, add_multiple, dot, length, multiplier
from graph_kernels.algorithms.strong_components import strong_components
from graph_kernels.arrays import Floats
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import in_safe_range, refuse_negative_weights

TOLERANCE = 1e-10
# Each power step keeps this share of the old vector, without which scores could circle a cycle for ever.
_SHIFT = 0.25
_VECTORS_KEPT = 16


class Eigenvector(NamedTuple):
    # Of length 1.
    vector: Floats
    eigenvalue: float
    iterations: int
    # The length of A x - eigenvalue x, over the eigenvalue.
    residual: float


def is_acyclic(graph: Graph, projection: Projection) -> bool:
    """Then every eigenvalue is 0."""
    if projection.is_symmetric(graph):
        return not graph.num_edges
    return (
        len(strong_components(graph).sizes) == graph.num_nodes and not (graph.sources == graph.targets).any()
    )


def eigenvector(
    graph: Graph, projection: Projection, max_steps: int, tolerance: float = TOLERANCE
) -> Eigenvector:
    """A node's score is in proportion to the sum of its predecessors'."""
    refuse_negative_weights(graph, projection, "Eigenvector centrality")
    operator = multiplier(in_safe_range(graph, projection.reversed()))
    solve = _lanczos if projection.is_symmetric(graph) else _power_iteration
    return solve(operator, _equal_scores(graph), max_steps, tolerance)


def hits(graph: Graph, projection: Projection, max_steps: int) -> tuple[Eigenvector, Floats]:
    """The authorities and, on any scale, the hubs that point to them (Kleinberg, 1999)."""
    refuse_negative_weights(graph, projection, "HITS")
    outgoing, incoming = (
        multiplier(in_safe_range(graph, way)) for way in (projection, projection.reversed())
    )

    def operator(vector: Floats) -> Floats:
        return incoming(outgoing(vector))

    authorities = _lanczos(operator, _equal_scores(graph), max_steps // 2, TOLERANCE)
    return authorities, outgoing(authorities.vector)


def _equal_scores(graph: Graph) -> Floats:
    return np.full(graph.num_nodes, 1 / math.sqrt(graph.num_nodes or 1))


def _assess(vector: Floats, image: Floats, steps: int) -> Eigenvector:
    eigenvalue = dot(vector, image)
    return Eigenvector(vector, eigenvalue, steps, length(image - eigenvalue * vector) / (eigenvalue or 1))


def _power_iteration(operator: Operator, vector: Floats, max_steps: int, tolerance: float) -> Eigenvector:
    steps = 0
    while True:
        image = operator(vector)
        steps += 1
        found = _assess(vector, image, steps)
        if found.residual <= tolerance or steps >= max_steps:
            return found
        vector = image + _SHIFT * found.eigenvalue * vector
        vector /= length(vector)


def _lanczos(operator: Operator, vector: Floats, max_steps: int, tolerance: float) -> Eigenvector:
    steps = 1
    while (found := _assess(vector, operator(vector), steps)).residual > tolerance and steps < max_steps:
        shares, kept = _basis_shares(_basis(operator, vector), (max_steps - steps) // 2 + 1, tolerance / 2)
        # A long basis is computed again, since keeping it would take a vector's memory for each step.
        is_whole = len(kept) == len(shares)
        directions = kept if is_whole else (direction for direction, _, _ in _basis(operator, vector))
        combined = np.zeros(len(vector))
        for share, direction in zip(shares, directions, strict=False):
            add_multiple(combined, share, direction)
        vector = np.abs(combined) / length(combined)
        steps += len(shares) * (1 if is_whole else 2) + 1
    return found


def _basis(operator: Operator, vector: Floats) -> Iterator[tuple[Floats, float, float]]:
    """Orthogonal vectors in which the operator is tridiagonal, each with its diagonal and next item."""
    previous, beside = np.zeros(len(vector)), 0.0
    while True:
        image = operator(vector)
        add_multiple(image, -beside, previous)
        diagonal = dot(image, vector)
        add_multiple(image, -diagonal, vector)
        beside = length(image)
        yield vector, diagonal, beside
        image *= 1 / beside
        previous, vector = vector, image


def _basis_shares(
    basis: Iterator[tuple[Floats, float, float]], max_steps: int, tolerance: float
) -> tuple[Floats, list[Floats]]:
    """The leading eigenvector in terms of as much of the basis as it needs, and the first of that basis."""
    diagonals: list[float] = []
    besides: list[float] = []
    kept: list[Floats] = []
    for size, (direction, diagonal, beside) in enumerate(islice(basis, max_steps), 1):
        if size <= _VECTORS_KEPT:
            kept.append(direction)
        diagonals.append(diagonal)
        besides.append(beside / diagonals[0])
        if size % (size // 32 + 1) == 0 or size == max_steps or besides[-1] <= tolerance:
            scaled = np.divide(diagonals, diagonals[0])
            values, vectors = eigh_tridiagonal(scaled, besides[:-1], select="i", select_range=(size - 1,) * 2)
            if besides[-1] * abs(vectors[-1, 0]) <= tolerance * values[0]:
                break
    return vectors[:, 0], kept
