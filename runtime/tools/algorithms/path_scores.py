"""Scores from shortest paths, for nodes and for edges."""

from typing import Any

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property, property_type
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.sampling import (
    SampledArguments,
    sampled_method,
    search_seconds,
    shared_search_seconds,
)
from runtime.tools.analysis import Analysed, Analysis
from runtime.tools.answers import score_table
from runtime.tools.context import Context
from runtime.tools.methods import method_tool, run_method


def _betweenness(analysis: Analysis, arguments: Any, sources: Indices) -> Table:
    from graph_kernels.algorithms.betweenness import betweenness
    from graph_kernels.algorithms.dependencies import Flow

    flow = Flow.BY_BRANCH if arguments.method == "load" else Flow.BY_PATH
    return score_table(analysis, betweenness(analysis.graph, analysis.projection, sources, flow))


def _percolation(analysis: Analysis, arguments: Any, sources: Indices) -> Table:
    from graph_kernels.algorithms.betweenness import percolation

    if arguments.state_property is None:
        analysis.notes.append("Without state_property every node's state is 1, so this equals betweenness.")
    states = _states(analysis.graph, arguments.state_property)
    return score_table(analysis, percolation(analysis.graph, analysis.projection, sources, states))


def _states(graph: Graph, name: str | None) -> Floats:
    if name is None:
        return np.ones(graph.num_nodes)
    column = find_property(graph.node_properties, name, "node")
    if property_type(column.type) in ("integer", "real", "decimal", "boolean"):
        states: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if ((states >= 0) & (states <= 1)).all():
            return states
    raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} must be a number from 0 to 1 on every node.")


def _closeness(analysis: Analysis, arguments: Any, sources: Indices) -> Table:
    from graph_kernels.algorithms.closeness import closeness, harmonic

    score = harmonic if arguments.method == "harmonic" else closeness
    return score_table(analysis, score(analysis.graph, analysis.projection, sources))


PATH_METHODS = {
    "betweenness": sampled_method(_betweenness, search_seconds),
    "load": sampled_method(_betweenness, search_seconds),
    "percolation": sampled_method(_percolation, search_seconds, ("state_property",)),
    "closeness": sampled_method(_closeness, shared_search_seconds),
    "harmonic": sampled_method(_closeness, shared_search_seconds),
}


def _edge_betweenness(analysis: Analysis, _: SampledArguments, starts: Indices) -> Table:
    from graph_kernels.algorithms.betweenness import edge_betweenness
    from graph_kernels.graph.edges import owners

    scores = edge_betweenness(analysis.graph, analysis.projection, starts)
    columns: dict[str, np.ndarray] = {"source": owners(analysis.rows), "target": analysis.rows.neighbors}
    columns["value"] = scores
    if analysis.undirected:
        # In symmetric rows, sorting the entries by neighbour puts each one's mirror in its place.
        scores += scores[np.argsort(columns["target"], kind="stable")]
        kept = columns["source"] <= columns["target"]
        columns = {name: column[kept] for name, column in columns.items()}
    return Table(analysis.graph.names, columns, Order("value", descending=True), ("source", "target"))


_EDGE_METHODS = {"betweenness": sampled_method(_edge_betweenness, lambda size: 2 * search_seconds(size))}


@method_tool(_EDGE_METHODS, default="betweenness")
def edge_centrality(context: Context, arguments: SampledArguments) -> Analysed:
    """Ranks edges by the share of shortest paths that use them, which finds the links between groups. Counts
    hops unless use_weight=true makes weights costs. Parallel edges share one row."""
    return Analysed(**run_method(_EDGE_METHODS, context, arguments))
