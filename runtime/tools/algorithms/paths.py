"""The cheapest routes between nodes."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.graph.container import Graph
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import Direction
from graph_kernels.tables import Order, Table
from runtime.sessions.manifest import Manifest
from runtime.tools.algorithms.routes import (
    LISTED,
    effort,
    first_routes,
    path_table,
    search_facts,
)
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool, graph_estimate
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, most_results
from runtime.tools.context import Context
from runtime.tools.declaration import MAY_BE_BOUNDED, Estimate
from runtime.tools.fields import MAX_PAGE_ROWS, Node, Whole
from runtime.tools.paging import Paged, Row, fitting

if TYPE_CHECKING:
    from graph_kernels.algorithms.shortest_paths import Path

_RULE = "min"
# The path and the first rows of its table share one reply.
PATH_BYTES = 5000
ROW_BYTES = 1500


class _RouteArguments(AnalysisArguments):
    source: Node
    direction: Direction = "out"


def _cost_analysis(context: Context, arguments: _RouteArguments) -> Analysis:
    return Analysis(context, arguments, _RULE, "cost", direction=arguments.direction)


class PathArguments(_RouteArguments):
    target: Node | None = Field(None, description="Left out: the cost to every node that can be reached.")
    k: Whole = Field(1, ge=1, le=1000, description="How many paths, cheapest first. None repeats a node.")

    @model_validator(mode="after")
    def _check_target(self) -> "PathArguments":
        if self.k > 1 and self.target is None:
            raise ValueError("k needs a target")
        return self


class ShortestPath(Analysed):
    found: bool
    path: list[str] | None = None
    path_truncated: bool = Field(False, description="A long path is cut unless `limit` is given.")
    value: float | None = Field(None, description="The path's cost.")
    hop_count: int | None = None
    num_paths: int | None = Field(None, description="With `k`. Fewer than `k` means that there are no more.")
    paths: list[list[str]] | None = Field(None, description=LISTED)
    costs: list[float] | None = None


def _path_estimate(arguments: PathArguments, manifest: Manifest) -> Estimate:
    estimate = graph_estimate(arguments, manifest)
    return estimate._replace(work=estimate.work * arguments.k)


@analysis_tool(parallel_edges={"shortest_path": _RULE}, estimate=_path_estimate)
def shortest_path(context: Context, arguments: PathArguments) -> ShortestPath:
    """The cheapest route from `source` to `target`, or the cost to each reachable node. Weights are costs:
    pass use_weight=false to count hops if they mean amounts or strength. Rows give the cost from `source`."""
    from graph_kernels.algorithms.k_shortest_paths import k_shortest_paths
    from graph_kernels.algorithms.shortest_paths import costs_from

    analysis = _cost_analysis(context, arguments)
    graph = analysis.graph
    source = find_node(graph, arguments.source)
    if arguments.target is None:
        costs = costs_from(graph, analysis.projection, source)
        reached = np.flatnonzero(np.isfinite(costs)).astype(np.uint32)
        table = Table(graph.names, {"node": reached, "value": costs[reached]}, Order("value"))
        return ShortestPath(
            found=True, **analysis.conclude(table, analysis.evidence(scope="reachable nodes"))
        )

    target = find_node(graph, arguments.target)
    paths = k_shortest_paths(graph, analysis.projection, source, target, arguments.k)
    if arguments.k > 1:
        return _several(analysis, arguments, paths)
    if not paths:
        table = Table(graph.names, {"node": np.empty(0, np.uint32), "value": np.empty(0)})
        return ShortestPath(found=False, path=[], **analysis.conclude(table))
    table = Table(graph.names, {"node": paths[0].nodes, "value": paths[0].costs})
    best = described_path(analysis.graph, arguments, paths[0], PATH_BYTES)
    return ShortestPath(**best, **analysis.conclude(table, max_bytes=ROW_BYTES))


def described_path(graph: Graph, arguments: Paged, path: "Path", max_bytes: int) -> Row:
    names = graph.names.take(path.nodes[:MAX_PAGE_ROWS]).to_pylist()
    shown = fitting(names, max_bytes) if arguments.is_default_page else names
    return {
        "found": True,
        "path": shown,
        "path_truncated": len(shown) < len(path.nodes),
        "value": path.costs[-1],
        "hop_count": len(path.nodes) - 1,
    }


def _several(analysis: Analysis, arguments: PathArguments, paths: list["Path"]) -> ShortestPath:
    nodes = np.concatenate([np.empty(0, np.uint32), *(path.nodes for path in paths)])
    costs = np.concatenate([np.empty(0), *(path.costs for path in paths)])
    sizes = np.array([len(path.nodes) for path in paths], np.int64)
    best = (
        described_path(analysis.graph, arguments, paths[0], PATH_BYTES // 2)
        if paths
        else {"found": False, "path": []}
    )
    return ShortestPath(
        **best,
        num_paths=len(paths),
        paths=first_routes(analysis, arguments, nodes, sizes),
        costs=[path.costs[-1] for path in paths[: arguments.page_size]],
        **analysis.conclude(path_table(analysis, nodes, sizes, value=costs), max_bytes=ROW_BYTES),
    )


class AllPathsArguments(_RouteArguments):
    target: Node
    max_results: MaxResults = DEFAULT_MAX_RESULTS


class AllShortestPaths(Analysed):
    found: bool
    value: float | None = Field(description="The cost that the paths share.")
    num_paths: int
    paths: list[list[str]] = Field(description=LISTED)


@analysis_tool(parallel_edges={"all_shortest_paths": _RULE}, promises={"all_shortest_paths": MAY_BE_BOUNDED})
def all_shortest_paths(context: Context, arguments: AllPathsArguments) -> AllShortestPaths:
    """Every route from `source` to `target` that ties for the least cost. Weights are costs."""
    from graph_kernels.algorithms.simple_paths import cheapest_paths

    analysis = _cost_analysis(context, arguments)
    ends = find_node(analysis.graph, arguments.source), find_node(analysis.graph, arguments.target)
    limits = most_results(arguments), effort(analysis, arguments)
    cost, found = cheapest_paths(analysis.graph, analysis.projection, *ends, *limits)
    evidence = analysis.evidence(**search_facts(analysis, found))
    return AllShortestPaths(
        found=cost < np.inf,
        value=cost if cost < np.inf else None,
        num_paths=len(found.sizes),
        paths=first_routes(analysis, arguments, found.nodes, found.sizes),
        **analysis.conclude(path_table(analysis, found.nodes, found.sizes), evidence),
    )
