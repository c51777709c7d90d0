"""Single numbers that describe a whole graph."""

from dataclasses import replace

from runtime.tools.algorithms.degrees import degrees_in_view, refuse_huge
from runtime.tools.algorithms.extremes import EXTREME_DISTANCE
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.methods import Answer, Answered, Method, method_tool, run_method


def _density(analysis: Analysis, _: AnalysisArguments) -> Answer:
    num_nodes = analysis.graph.num_nodes
    ends = float(degrees_in_view(analysis, "out").sum())
    return Answer(ends / (num_nodes * (num_nodes - 1)) if num_nodes > 1 else 0.0)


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


_METHODS = {
    "density": Method(_density, "native"),
    "diameter": EXTREME_DISTANCE,
    "radius": EXTREME_DISTANCE,
    "transitivity": Method(_transitivity, splits_by="source"),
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
