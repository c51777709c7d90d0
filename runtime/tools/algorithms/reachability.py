"""What leads to what, along the edges' direction."""

import numpy as np

from graph_kernels.errors import CodedError
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Projection
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, most_results, pair_table
from runtime.tools.context import Context
from runtime.tools.fields import Node
from runtime.tools.methods import Answer, Answered, Method, method_tool, per_pair, run_method


class Sorted(Analysed):
    num_generations: int


@analysis_tool(parallel_edges={"topological_sort": "simple"})
def topological_sort(context: Context, arguments: AnalysisArguments) -> Sorted:
    """Orders the nodes of a DAG so that every edge runs forwards. A `generation` depends only on earlier
    ones. Other orders may be as valid."""
    from graph_kernels.algorithms.topological_order import topological_order

    analysis = Analysis(context, arguments, "simple")
    if analysis.undirected:
        raise CodedError("NOT_A_DAG", "topological_sort needs a directed graph, treated as directed.")
    nodes, generations = topological_order(analysis.graph)
    columns = {"node": nodes, "position": np.arange(len(nodes)), "generation": generations}
    return Sorted(
        num_generations=int(generations[-1]) + 1 if len(nodes) else 0,
        **analysis.conclude(Table(analysis.graph.names, columns)),
    )


class ReachabilityArguments(AnalysisArguments):
    node: Node | None = None
    max_results: MaxResults = DEFAULT_MAX_RESULTS


def _steps(analysis: Analysis) -> Projection:
    return Projection(analysis.direction, "simple", weighted=False)


def _reached(analysis: Analysis, steps: Projection, name: str) -> Answer:
    from graph_kernels.algorithms.shortest_paths import costs_from

    hops = costs_from(analysis.graph, steps, find_node(analysis.graph, name))
    nodes = np.flatnonzero((hops > 0) & (hops < np.inf))
    columns = {"node": nodes.astype(np.uint32), "hops": hops[nodes].astype(np.uint32)}
    return Answer(len(nodes), Table(analysis.graph.names, columns, Order("hops")))


def _transitive_closure(analysis: Analysis, arguments: ReachabilityArguments) -> Answer:
    from graph_kernels.algorithms.transitive import reachable_pairs
    from graph_kernels.graph.adjacency import adjacency

    most = most_results(arguments)
    rows = adjacency(analysis.graph, _steps(analysis))
    pairs = np.column_stack(reachable_pairs(rows, analysis.undirected, most + 1))
    facts = {}
    if len(pairs) > most:
        analysis.notes.append("There are more pairs: raise max_results, or ask for one node's descendants.")
        facts = {"exactness": "bounded", "scope": f"the first {most:,} pairs"}
    return Answer(min(len(pairs), most), pair_table(analysis, pairs[:most]), facts)


def _transitive_reduction(analysis: Analysis, arguments: ReachabilityArguments) -> Answer:
    from graph_kernels.algorithms.transitive import transitive_reduction

    pairs = np.column_stack(transitive_reduction(analysis.graph))
    return Answer(len(pairs), pair_table(analysis, pairs))


_METHODS = {
    "descendants": Method(
        lambda analysis, arguments: _reached(analysis, _steps(analysis), arguments.node), requires=("node",)
    ),
    "ancestors": Method(
        lambda analysis, arguments: _reached(analysis, _steps(analysis).reversed(), arguments.node),
        requires=("node",),
    ),
    "transitive_closure": Method(_transitive_closure, takes=("max_results",)),
    "transitive_reduction": Method(_transitive_reduction, direction="directed", seconds=per_pair(5e-12)),
}


@method_tool(_METHODS, default="descendants")
def reachability(context: Context, arguments: ReachabilityArguments) -> Answered:
    """The nodes that `node` leads to (descendants) or that lead to it (ancestors), nearest first; all pairs
    joined by a path (closure); or the fewest edges of a DAG that join the same pairs (reduction)."""
    return Answered(**run_method(_METHODS, context, arguments))
