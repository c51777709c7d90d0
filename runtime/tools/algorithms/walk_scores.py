"""Scores that flow along the edges until they settle."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from graph_kernels.errors import CodedError
from graph_kernels.graph.names import find_node
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.connectedness import components
from runtime.tools.analysis import PATIENCE_SECONDS, Analysis
from runtime.tools.answers import score_table
from runtime.tools.evidence import Convergence
from runtime.tools.methods import Answer, Method, Size, per_element, unsuitable

if TYPE_CHECKING:
    from graph_kernels.algorithms.eigenvectors import Eigenvector
    from graph_kernels.algorithms.pagerank import PageRank
    from graph_kernels.algorithms.walk_sums import WalkSums

DEFAULT_DAMPING = 0.85
# Iteration stops, and says so, after reading about this many nodes and edges: some ten seconds.
_MOST_WORK = 4_000_000_000
# What a step costs besides, in the same unit.
_STEP_WORK = 20_000
_FEWEST_STEPS = 300
_STRICT_FACTOR = 50


def _max_steps(analysis: Analysis, arguments: Any) -> int:
    steps = _MOST_WORK // (2 * analysis.graph.num_nodes + analysis.graph.num_edges + _STEP_WORK)
    return max(steps, _FEWEST_STEPS) * (_STRICT_FACTOR if arguments.strict else 1)


def _answer(analysis: Analysis, table: Table, convergence: Convergence) -> Answer:
    if not convergence.converged:
        analysis.notes.append("The scores had not settled when iteration stopped.")
    exactness = "exact" if convergence.converged else "approximate"
    return Answer(table=table, facts={"convergence": convergence, "exactness": exactness})


def _bounded_answer(analysis: Analysis, found: "PageRank | WalkSums") -> Answer:
    convergence = Convergence(
        converged=found.converged, iterations=found.iterations, error_bound=found.error_bound
    )
    return _answer(analysis, score_table(analysis, found.scores), convergence)


def _eigenvector_answer(analysis: Analysis, table: Table, found: "Eigenvector") -> Answer:
    from graph_kernels.algorithms.eigenvectors import TOLERANCE

    convergence = Convergence(
        converged=found.residual <= TOLERANCE, iterations=found.iterations, residual=found.residual
    )
    return _answer(analysis, table, convergence)


def _pagerank(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.pagerank import pagerank
    from graph_kernels.partitioned import pagerank as partitioned

    restarts = None
    if arguments.personalization is not None:
        restarts = np.zeros(analysis.graph.num_nodes)
        for name, share in arguments.personalization.items():
            restarts[find_node(analysis.graph, name)] = share
    solve = partial(partitioned.pagerank, count=count) if (count := analysis.partitions) else pagerank
    ranks = solve(analysis.graph, analysis.projection, damping=arguments.damping, personalization=restarts)
    return _bounded_answer(analysis, ranks)


def _article_rank(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.walk_sums import article_rank

    ranks = article_rank(
        analysis.graph, analysis.projection, arguments.damping, _max_steps(analysis, arguments)
    )
    return _bounded_answer(analysis, ranks)


def _katz(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.walk_sums import USUAL_ALPHA, katz, katz_alpha, safe_alpha

    max_steps = _max_steps(analysis, arguments)
    alpha = katz_alpha(analysis.graph, analysis.projection, arguments.alpha, max_steps)
    try:
        found = katz(analysis.graph, analysis.projection, alpha, max_steps)
    except CodedError:
        if arguments.alpha is not None:
            raise
        # Along a long one-way path the terms can overflow before they shrink, whatever the eigenvalue.
        alpha = safe_alpha(analysis.graph, analysis.projection)
        found = katz(analysis.graph, analysis.projection, alpha, max_steps)
    if arguments.alpha is None and alpha != USUAL_ALPHA:
        analysis.notes.append(f"alpha was {alpha!r}, since the usual {USUAL_ALPHA} diverges on this graph.")
    return _bounded_answer(analysis, found)


def _eigenvector(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eigenvectors import eigenvector, is_acyclic

    graph, projection = analysis.graph, analysis.projection
    if graph.num_edges and is_acyclic(graph, projection):
        raise unsuitable(
            "Eigenvector centrality is undefined on a directed graph with no cycle. Use katz or pagerank, or "
            "pass treat_as_undirected=true."
        )
    if len(components(analysis).sizes) > 1:
        analysis.notes.append(
            "Not every node reaches every other, so those beyond the dominant component's reach score 0. "
            "katz and pagerank score them all."
        )
    found = eigenvector(graph, projection, _max_steps(analysis, arguments))
    return _eigenvector_answer(analysis, score_table(analysis, found.vector), found)


def _hits(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eigenvectors import hits

    authorities, hubs = hits(analysis.graph, analysis.projection, _max_steps(analysis, arguments))
    hubs = hubs if hubs.any() else authorities.vector
    columns = {"value": authorities.vector / authorities.vector.sum(), "hub": hubs / hubs.sum()}
    return _eigenvector_answer(
        analysis, Table(analysis.graph.names, columns, Order("value", descending=True)), authorities
    )


def _pagerank_seconds(size: Size) -> float:
    # Iterations grow as 1 / (1 - damping) only at worst, which is enough to pick the lane but not to refuse.
    growth = max(1, (1 - DEFAULT_DAMPING) / (1 - float(size.arguments.damping)))
    return min(per_element(1.25e-7)(size) * growth, PATIENCE_SECONDS)


def _iteration_seconds(size: Size) -> float:
    # The limit on steps bounds the work, so no graph is too large.
    return min(per_element(2e-7)(size), PATIENCE_SECONDS)


def _iterative(function: Callable[[Analysis, Any], Answer], **row: Any) -> Method:
    return Method(function, "sum", "strength", at_worst="approximate", seconds=_iteration_seconds, **row)


WALK_METHODS = {
    "pagerank": Method(
        _pagerank,
        "sum",
        "strength",
        takes=("damping", "personalization"),
        at_worst="approximate",
        splits_by="partition",
        seconds=_pagerank_seconds,
    ),
    "article_rank": _iterative(_article_rank, weighted_by_default=False, takes=("damping",)),
    "eigenvector": _iterative(_eigenvector),
    "katz": _iterative(_katz, takes=("alpha",)),
    "hits": _iterative(_hits, weighted_by_default=False),
}
