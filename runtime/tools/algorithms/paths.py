"""Routes between nodes."""

import numpy as np
from pydantic import Field

from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool
from runtime.tools.context import Context
from runtime.tools.fields import MAX_PAGE_ROWS, Node
from runtime.tools.paging import fitting

_RULE = "min"
# The path and the first rows of its table share one reply.
_PATH_BYTES = 5000
_ROW_BYTES = 1500


class PathArguments(AnalysisArguments):
    source: Node
    target: Node | None = Field(None, description="Left out: the cost to every node that can be reached.")
    direction: Direction = Field("out", description="Follow edges forwards, backwards or either way.")


class ShortestPath(Analysed):
    found: bool
    path: list[str] | None = None
    path_truncated: bool = Field(False, description="A long path is cut unless `limit` is given.")
    value: float | None = Field(None, description="The path's cost.")
    hop_count: int | None = None


@analysis_tool(parallel_edges={"shortest_path": _RULE})
def shortest_path(context: Context, arguments: PathArguments) -> ShortestPath:
    """The cheapest route from `source` to `target`, or the cost to each reachable node. Weights are costs:
    pass use_weight=false to count hops if they mean amounts or strength. Rows give the cost from `source`."""
    from graph_kernels.algorithms.shortest_paths import costs_from, path_between

    direction = arguments.direction
    analysis = Analysis(
        context, arguments, _RULE, "cost", direction=direction, undirected=direction == "both"
    )
    graph = analysis.graph
    if analysis.direction == "in":
        analysis.notes.append("Edges were followed backwards.")
    source = find_node(graph, arguments.source)
    if arguments.target is None:
        costs = costs_from(graph, analysis.projection, source)
        reached = np.flatnonzero(np.isfinite(costs)).astype(np.uint32)
        table = Table(graph.names, {"node": reached, "value": costs[reached]}, Order("value"))
        return ShortestPath(
            found=True, **analysis.conclude(table, analysis.evidence(scope="reachable nodes"))
        )

    path = path_between(graph, analysis.projection, source, find_node(graph, arguments.target))
    if path is None:
        table = Table(graph.names, {"node": np.empty(0, np.uint32), "value": np.empty(0)})
        return ShortestPath(found=False, path=[], **analysis.conclude(table))
    names = graph.names.take(path.nodes[:MAX_PAGE_ROWS]).to_pylist()
    shown = fitting(names, _PATH_BYTES) if arguments.is_default_page else names
    return ShortestPath(
        found=True,
        path=shown,
        path_truncated=len(shown) < len(path.nodes),
        value=path.costs[-1],
        hop_count=len(path.nodes) - 1,
        **analysis.conclude(
            Table(graph.names, {"node": path.nodes, "value": path.costs}), max_bytes=_ROW_BYTES
        ),
    )
