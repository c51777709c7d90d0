"""The cheapest, or dearest, way to hold a graph together."""

from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool
from runtime.tools.context import Context


class SpanningForest(Analysed):
    value: float
    num_trees: int


def spanning_table(analysis: Analysis, *, maximum: bool) -> tuple[float, Table]:
    """The forest's weight, and its edges. They have ids unless a rule merged them into new edges."""
    from graph_kernels.algorithms.spanning_tree import spanning_forest
    from graph_kernels.graph.edges import merged_graph, total_weight, weights_at

    # Left alone, the forest takes the best of any parallel edges.
    is_native = analysis.rule == ("max" if maximum else "min") or (
        not analysis.weighted and analysis.rule != "sum"
    )
    graph = analysis.graph if is_native else merged_graph(analysis.graph, analysis.projection)
    weighted = analysis.weighted or not is_native
    edges = spanning_forest(graph, weighted=weighted, maximum=maximum)
    weights = weights_at(graph.weights if weighted else None, edges)
    ids = {"edge_id": graph.ids_of_edges(edges)} if is_native else {}
    columns = {"source": graph.sources[edges], "target": graph.targets[edges], "weight": weights, **ids}
    return total_weight(weights), Table(graph.names, columns, Order("weight", maximum), ("source", "target"))


@analysis_tool(parallel_edges={"minimum_spanning_tree": "min"})
def minimum_spanning_tree(context: Context, arguments: AnalysisArguments) -> SpanningForest:
    """The edges of least total weight that keep the graph connected: one tree for each component.
    Ignores direction. Weights are costs."""
    analysis = Analysis(context, arguments, "min", "cost", undirected=True)
    value, table = spanning_table(analysis, maximum=False)
    return SpanningForest(
        value=value, num_trees=analysis.graph.num_nodes - len(table), **analysis.conclude(table)
    )
