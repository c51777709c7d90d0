"""Scores that add up the walks ending at each node, damped at each step: Katz centrality and ArticleRank.

Both solve x = 1 + M x, for an M with no negative item, by the series 1 + M 1 + M M 1 + ... If no item of the
first term left out exceeds e, the rest is at most e x. So e bounds the relative error of every score.

The same holds for a series that starts from a positive guess, with the guess's residual as its first term.
Where edges run both ways, conjugate gradients (Hestenes and Stiefel, 1952) find a good one in few steps.
"""

from typing import NamedTuple

import numpy as np

from graph_kernels.algorithms.degree import row_strengths
from graph_kernels.algorithms.eigenvectors import TOLERANCE, eigenvector, is_acyclic
from graph_kernels.algorithms.products import Operator, add_multiple, dot, length, multiplier
from graph_kernels.arrays import Floats
from graph_kernels.errors import CodedError
from graph_kernels.graph.adjacency import Adjacency, adjacency
from graph_kernels.graph.container import Graph
from graph_kernels.graph.projection import Projection
from graph_kernels.graph.weights import in_safe_range, refuse_negative_weights, weight_range

USUAL_ALPHA = 0.1
# Where the usual alpha diverges, this share of the greatest possible one is taken.
_SHARE_OF_LIMIT = 0.85
_EIGENVALUE_TOLERANCE = 1e-3


class WalkSums(NamedTuple):
    scores: Floats
    iterations: int
    # No less than the sum over all nodes of each score's error.
    error_bound: float
    converged: bool


def katz_alpha(graph: Graph, projection: Projection, wanted: float | None, max_steps: int) -> float:
    """The series converges only for an alpha below one over the largest eigenvalue."""
    refuse_negative_weights(graph, projection, "Katz centrality")
    alpha = USUAL_ALPHA if wanted is None else wanted
    incoming = adjacency(graph, projection.reversed())
    # No eigenvalue exceeds the greatest sum of a row.
    if alpha * float(row_strengths(incoming, False).max(initial=0)) < 1 or is_acyclic(graph, projection):
        return alpha
    found = eigenvector(graph, projection, max_steps, _EIGENVALUE_TOLERANCE)
    largest = found.eigenvalue * _weight_scale(graph, projection)
    if wanted is None:
        return alpha if alpha * largest < 1 - _EIGENVALUE_TOLERANCE else _SHARE_OF_LIMIT / largest
    if alpha * largest >= 1 and found.residual <= _EIGENVALUE_TOLERANCE:
        message = f"Katz centrality diverges on this graph unless alpha is below about {1 / largest:.3g}."
        raise CodedError("NOT_CONVERGED", message)
    return alpha


def safe_alpha(graph: Graph, projection: Projection) -> float:
    """One at which every term is smaller than the last."""
    heaviest_row = float(row_strengths(in_safe_range(graph, projection.reversed()), False).max())
    return _SHARE_OF_LIMIT / heaviest_row / _weight_scale(graph, projection)


def _weight_scale(graph: Graph, projection: Projection) -> float:
    """What `in_safe_range` divides by."""
    scaled = float(in_safe_range(graph, projection).weights.max(initial=0))
    return weight_range(graph, projection).highest / scaled if scaled else 1.0


def katz(graph: Graph, projection: Projection, alpha: float, max_steps: int) -> WalkSums:
    """Katz (1953), scaled to length 1 as NetworkX does."""
    incoming = adjacency(graph, projection.reversed())
    sums, steps, error = _sum_series(incoming, projection.is_symmetric(graph), alpha, max_steps)
    sums /= sums.max(initial=1)
    sums /= length(sums)
    # Scaling by a length with the same relative error can only move a score by that error.
    return WalkSums(sums, steps, error * float(sums.sum()), error <= TOLERANCE)


def article_rank(graph: Graph, projection: Projection, damping: float, max_steps: int) -> WalkSums:
    """Li and Willett (2009): x = 1 - d + d * the sum over predecessors of x / (out-degree + its mean)."""
    refuse_negative_weights(graph, projection, "ArticleRank")
    strengths = row_strengths(in_safe_range(graph, projection), False)
    shares = damping / (strengths + (strengths.sum() / max(graph.num_nodes, 1) or 1))
    incoming = in_safe_range(graph, projection.reversed())
    sums, steps, error = _sum_series(incoming, projection.is_symmetric(graph), shares, max_steps)
    sums *= 1 - damping
    return WalkSums(sums, steps, error * float(sums.sum()), error <= TOLERANCE)


def _guess(multiply: Operator, shares: Floats | float, num_nodes: int, max_steps: int) -> tuple[Floats, int]:
    """Also returns the steps taken. M is symmetric in the inner product that the shares weigh."""
    guess, residual, direction = np.zeros(num_nodes), np.ones(num_nodes), np.ones(num_nodes)
    square, steps = dot(shares * residual, residual), 0
    while steps < max_steps and np.abs(residual).max(initial=0) > TOLERANCE / 4:
        weighed = shares * direction
        image = direction - multiply(weighed)
        steps += 1
        if not (curvature := dot(weighed, image)) > 0:
            break
        add_multiple(guess, square / curvature, direction)
        add_multiple(residual, -square / curvature, image)
        earlier, square = square, dot(shares * residual, residual)
        if not square > 0:
            break
        direction *= square / earlier
        direction += residual
    return guess, steps


@np.errstate(over="ignore", invalid="ignore")
def _sum_series(
    incoming: Adjacency, symmetric: bool, shares: Floats | float, max_steps: int
) -> tuple[Floats, int, float]:
    """The sums, the steps taken, and a bound on each sum's error relative to itself."""
    term = np.ones(len(incoming.offsets) - 1)
    sums = np.zeros(len(term))
    steps, largest, multiply = 0, 1.0, multiplier(incoming)
    if symmetric:
        guess, steps = _guess(multiply, shares, len(term), max_steps // 2)
        residual = 1 + multiply(shares * guess) - guess
        steps += 1
        # This proves that the series converges.
        if (worst := float(np.abs(residual).max(initial=0))) < 1 and (guess > 0).all():
            sums, term, largest = guess, residual, worst
    while TOLERANCE / 2 < largest < np.inf and steps < max_steps:
        sums += term
        term *= shares
        term = multiply(term)
        largest = float(np.abs(term).max(initial=0))
        steps += 1
    if not (largest < 1 and np.isfinite(sums).all()):
        message = f"The scores were still growing after {steps:,} steps. Pass a smaller alpha or damping."
        raise CodedError("NOT_CONVERGED", message)
    return sums, steps, largest / (1 - largest)
