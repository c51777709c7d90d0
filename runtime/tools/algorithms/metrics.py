"""Single numbers that describe a whole graph."""

from dataclasses import replace
from typing import Any

import numpy as np

from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.degrees import degrees_in_view, refuse_huge
from runtime.tools.algorithms.sampling import search_seconds, shared_search_seconds
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.methods import Answer, Answered, Method, Size, method_tool, run_method

# How long the searches for a diameter or radius may take on one core.
_SEARCH_SECONDS = 30
_FEWEST_ROUNDS = 8
_ROUND_OVERHEAD_SECONDS = 1e-4


def _density(analysis: Analysis, _: AnalysisArguments) -> Answer:
    num_nodes = analysis.graph.num_nodes
    ends = float(degrees_in_view(analysis, "out").sum())
    return Answer(ends / (num_nodes * (num_nodes - 1)) if num_nodes > 1 else 0.0)


def _extreme_distance(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eccentricity import eccentricities, extreme_eccentricity

    check_connected(analysis, arguments.method)
    graph, projection, greatest = analysis.graph, analysis.projection, arguments.method == "diameter"
    size = Size(graph.num_nodes, graph.num_edges, arguments, graph)
    from_every_node = graph.num_nodes * shared_search_seconds(size)
    # Bounds get as long as a search from every node would take, so the two together take at most twice that.
    seconds = from_every_node if arguments.strict else min(from_every_node, _SEARCH_SECONDS)
    rounds = max(_FEWEST_ROUNDS, int(seconds / (search_seconds(size) + _ROUND_OVERHEAD_SECONDS)))
    lower, upper = extreme_eccentricity(graph, projection, greatest=greatest, max_rounds=rounds)
    if lower < upper and from_every_node <= seconds:
        lower = upper = float((np.max if greatest else np.min)(eccentricities(graph, projection)))
    value = lower if greatest else upper
    value = value if analysis.weighted else int(value)
    if lower == upper:
        return Answer(value)
    analysis.notes.append(
        f"The search stopped knowing that the {arguments.method} is from {lower:g} to {upper:g}. "
        "Pass strict=true to settle it."
    )
    return Answer(value, facts={"exactness": "bounded"})


def _transitivity(analysis: Analysis, _: AnalysisArguments) -> Answer:
    from graph_kernels.algorithms.shared_neighbors import directed_transitivity
    from graph_kernels.algorithms.triangles import transitivity

    if not analysis.projection.is_symmetric(analysis.graph):
        analysis.notes.append("Only pairs of a node's successors count. treat_as_undirected=true counts all.")
        return Answer(directed_transitivity(analysis.plain_rows))
    return Answer(transitivity(analysis.graph))


def _average_clustering(analysis: Analysis, _: AnalysisArguments) -> Answer:
    from graph_kernels.algorithms.triangles import clustering

    return Answer(
        float(clustering(analysis.graph, analysis.projection).sum()) / max(analysis.graph.num_nodes, 1)
    )


def _degree_assortativity(analysis: Analysis, _: AnalysisArguments) -> Answer:
    from graph_kernels.algorithms.assortativity import correlation_along_edges

    leaving, arriving = degrees_in_view(analysis, "out"), degrees_in_view(analysis, "in")
    refuse_huge(leaving)
    refuse_huge(arriving)
    value = correlation_along_edges(
        analysis.graph, replace(analysis.projection, weighted=False), leaving, arriving
    )
    if value is None:
        analysis.notes.append(
            "Assortativity is undefined, because the degrees at the edges' ends do not vary."
        )
    return Answer(value)


def _extreme_seconds(size: Size) -> float:
    return min(
        _SEARCH_SECONDS, 2 * _FEWEST_ROUNDS * search_seconds(size) + size.nodes * shared_search_seconds(size)
    )


_EXTREME = Method(_extreme_distance, "min", "cost", weighted_by_default=False, seconds=_extreme_seconds)
_METHODS = {
    "density": Method(_density, "native"),
    "diameter": _EXTREME,
    "radius": _EXTREME,
    "transitivity": Method(_transitivity),
    "average_clustering": Method(_average_clustering, "max", "strength", weighted_by_default=False),
    "degree_assortativity": Method(
        _degree_assortativity, "native", "strength", weighted_by_default=False, negative_weights=True
    ),
}


@method_tool(_METHODS)
def global_metrics(context: Context, arguments: AnalysisArguments) -> Answered:
    """One number for the whole graph. Weights count only with use_weight=true. `diameter` and `radius` need
    every node to reach every other. `degree_assortativity` is positive when hubs link to hubs."""
    return Answered(**run_method(_METHODS, context, arguments))
