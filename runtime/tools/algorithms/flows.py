"""How much a network can carry, and where it is easiest to cut."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.graph.names import find_node
from graph_kernels.tables import Order, Table
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool, graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import Estimate
from runtime.tools.fields import Node
from runtime.tools.methods import unsuitable
from runtime.tools.paging import fitting

if TYPE_CHECKING:
    from graph_kernels.algorithms.cuts import Cut
    from graph_kernels.algorithms.maximum_flow import Flow

_ENDS = ("source", "target")
_SIDE_BYTES = 1500
# Each phase of a flow may read every edge.
_TYPICAL_PASSES = 4


class FlowArguments(AnalysisArguments):
    source: Node
    target: Node

    @model_validator(mode="after")
    def _check_ends(self) -> "FlowArguments":
        if self.source == self.target:
            raise ValueError("source and target must be different nodes")
        return self


class Total(Analysed):
    value: float


class MinimumCut(Total):
    side_sizes: tuple[int, int] = Field(description="Nodes on the side of the rows' sources, and the rest.")
    smaller_side: list[str] = Field(description="Its first nodes.")


def _estimate(arguments: AnalysisArguments, manifest: Manifest) -> Estimate:
    estimate = graph_estimate(arguments, manifest)
    return Estimate(estimate.work * _TYPICAL_PASSES, estimate.memory_bytes * 3 // 2)


def _capacities(context: Context, arguments: AnalysisArguments, name: str, *, undirected: bool) -> Analysis:
    from graph_kernels.graph.weights import refuse_negative_weights

    analysis = Analysis(context, arguments, "sum", "capacity", undirected=undirected)
    refuse_negative_weights(analysis.graph, analysis.projection, name)
    return analysis


def _solve(context: Context, arguments: FlowArguments, name: str) -> tuple[Analysis, "Flow", "Cut"]:
    from graph_kernels.algorithms import maximum_flow
    from graph_kernels.algorithms.cuts import cut_of

    analysis = _capacities(context, arguments, name, undirected=False)
    graph = analysis.graph
    ends = find_node(graph, arguments.source), find_node(graph, arguments.target)
    flow = maximum_flow.maximum_flow(graph, analysis.projection, *ends)
    return analysis, flow, cut_of(graph, analysis.projection, flow)


def _cut_result(analysis: Analysis, arguments: AnalysisArguments, cut: "Cut") -> MinimumCut:
    from graph_kernels.graph.edges import total_weight

    names = analysis.graph.names
    near = int(np.count_nonzero(cut.is_near))
    smaller = np.flatnonzero(cut.is_near == (2 * near <= len(names)))
    shown = names.take(smaller[: arguments.page_size]).to_pylist()
    columns = {"source": cut.sources, "target": cut.targets, "capacity": cut.capacities}
    return MinimumCut(
        value=total_weight(cut.capacities),
        side_sizes=(near, len(names) - near),
        smaller_side=fitting(shown, _SIDE_BYTES) if arguments.is_default_page else shown,
        **analysis.conclude(Table(names, columns, Order("capacity", descending=True), _ENDS)),
    )


@analysis_tool(parallel_edges={"maximum_flow": "sum"}, estimate=_estimate)
def maximum_flow(context: Context, arguments: FlowArguments) -> Total:
    """The most that can flow from `source` to `target`. Weights are capacities, 1 if absent, and parallel
    edges add up. Rows give the flow between each pair of nodes that carries some."""
    from graph_kernels.graph.edges import total_weight

    analysis, flow, cut = _solve(context, arguments, "maximum_flow")
    offsets, neighbors, capacities = flow.network[:3]
    entries = np.flatnonzero(flow.flows > 0).astype(np.uint32)
    columns = {
        "source": (np.searchsorted(offsets, entries, "right") - 1).astype(np.uint32),
        "target": neighbors[entries],
        "flow": flow.flows[entries],
        "capacity": capacities[entries],
    }
    table = Table(analysis.graph.names, columns, Order("flow", descending=True), _ENDS)
    # The cut's capacities are as given, whereas the flows have been rounded on the way.
    return Total(value=total_weight(cut.capacities), **analysis.conclude(table))


@analysis_tool(parallel_edges={"minimum_cut": "sum"}, estimate=_estimate)
def minimum_cut(context: Context, arguments: FlowArguments) -> MinimumCut:
    """The edges of least total capacity whose loss leaves no path from `source` to `target`. Weights are
    capacities, 1 if absent, and parallel edges add up into one row. Other cuts may tie."""
    analysis, _, cut = _solve(context, arguments, "minimum_cut")
    return _cut_result(analysis, arguments, cut)


@analysis_tool(parallel_edges={"global_minimum_cut": "sum"}, estimate=_estimate)
def global_minimum_cut(context: Context, arguments: AnalysisArguments) -> MinimumCut:
    """The edges of least total capacity whose loss splits the graph in two; 0 if it is already split.
    Ignores direction. Weights are capacities, and parallel edges add up into one row."""
    from graph_kernels.algorithms import cuts

    analysis = _capacities(context, arguments, "global_minimum_cut", undirected=True)
    if analysis.graph.num_nodes < 2:
        raise unsuitable("global_minimum_cut needs at least two nodes.")
    return _cut_result(analysis, arguments, cuts.global_minimum_cut(analysis.graph, analysis.projection))
