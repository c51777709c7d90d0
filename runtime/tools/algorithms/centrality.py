"""Scores for nodes."""

import math
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.arrays import Floats
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool, graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import Estimate
from runtime.tools.evidence import Convergence, Evidence
from runtime.tools.fields import Real

_RULES = {"degree": "native", "pagerank": "sum"}
_DEFAULT_DAMPING = 0.85
_ONLY_FOR = {"direction": "degree", "damping": "pagerank", "personalization": "pagerank"}


class CentralityArguments(AnalysisArguments):
    method: Literal["degree", "pagerank"] = "pagerank"
    direction: Direction = Field("both", description="degree: which edges count.")
    damping: Real = Field(
        _DEFAULT_DAMPING, ge=0, le=0.999999, description="pagerank: the chance of following an edge."
    )
    personalization: dict[str, Annotated[Real, Field(ge=0)]] | None = Field(
        None, description="pagerank: the nodes where the walk restarts, each with its share."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, method in _ONLY_FOR.items():
            if self.method != method and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} applies only to method={method}")
        if self.personalization is not None and not 0 < sum(self.personalization.values()) < math.inf:
            raise ValueError("the shares of personalization must have a positive, finite sum")
        return self


def _estimate(arguments: CentralityArguments, manifest: Manifest) -> Estimate:
    estimate = graph_estimate(arguments, manifest)
    # PageRank's iterations grow as 1 / (1 - damping).
    return estimate._replace(work=estimate.work * max(1, (1 - _DEFAULT_DAMPING) / (1 - arguments.damping)))


@analysis_tool(parallel_edges=_RULES, estimate=_estimate)
def node_centrality(context: Context, arguments: CentralityArguments) -> Analysed:
    """Ranks nodes by importance, best first. `pagerank` follows edge direction, takes weights as strength,
    and sums to 1. `degree` is a node's edges divided by the number of other nodes, and ignores weights
    unless use_weight=true."""
    is_degree = arguments.method == "degree"
    analysis = Analysis(
        context,
        arguments,
        _RULES[arguments.method],
        "strength",
        direction=arguments.direction if is_degree else "out",
        weighted_by_default=not is_degree,
    )
    scores, evidence = _degree(analysis) if is_degree else _pagerank(analysis, arguments)
    table = Table(analysis.graph.names, {"value": scores}, Order("value", descending=True))
    return Analysed(**analysis.conclude(table, evidence))


def _degree(analysis: Analysis) -> tuple[Floats, Evidence]:
    from graph_kernels.algorithms.degree import degrees, projected_degrees

    graph, projection = analysis.graph, analysis.projection
    if analysis.rule == "native" and analysis.undirected != graph.is_directed:
        counts = degrees(graph, analysis.direction, weighted=analysis.weighted)
    elif analysis.undirected or analysis.direction != "both":
        counts = projected_degrees(graph, projection)
    else:
        # In plus out: edges that run opposite ways are not parallel.
        leaving = replace(projection, direction="out")
        counts = projected_degrees(graph, leaving) + projected_degrees(graph, leaving.reversed())
    scores = counts / (graph.num_nodes - 1) if graph.num_nodes > 1 else np.ones(graph.num_nodes)
    return scores, analysis.evidence()


def _pagerank(analysis: Analysis, arguments: CentralityArguments) -> tuple[Floats, Evidence]:
    from graph_kernels.algorithms.pagerank import pagerank

    restarts = None
    if arguments.personalization is not None:
        restarts = np.zeros(analysis.graph.num_nodes)
        for name, share in arguments.personalization.items():
            restarts[find_node(analysis.graph, name)] = share
    ranks = pagerank(analysis.graph, analysis.projection, damping=arguments.damping, personalization=restarts)
    convergence = Convergence(
        converged=ranks.converged, iterations=ranks.iterations, error_bound=ranks.error_bound
    )
    return ranks.scores, analysis.evidence(
        convergence=convergence, exactness="exact" if ranks.converged else "approximate"
    )
