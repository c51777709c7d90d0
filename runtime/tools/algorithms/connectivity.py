"""Where the graph can be cut, and the pieces that this leaves."""

from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.separators import EDGE_CUT, NODE_CUT
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import node_table, pair_table
from runtime.tools.context import Context
from runtime.tools.fields import Node
from runtime.tools.methods import (
    Answer,
    Answered,
    Method,
    Size,
    method_tool,
    per_element,
    per_pair,
    run_method,
)


class ConnectivityArguments(AnalysisArguments):
    source: Node | None = Field(None, description="With target, for a cut. Left out: the weakest pair.")
    target: Node | None = None
    with_span: bool = Field(False, description="local_bridges: add each detour's hops.")


def _biconnectivity(analysis: Analysis) -> Any:
    from graph_kernels.algorithms.biconnectivity import biconnectivity

    return biconnectivity(analysis.rows)


def _articulation_points(analysis: Analysis, _: ConnectivityArguments) -> Answer:
    nodes = _biconnectivity(analysis).articulation_points()
    return Answer(len(nodes), node_table(analysis, nodes))


def _bridges(analysis: Analysis, _: ConnectivityArguments) -> Answer:
    found = _biconnectivity(analysis)
    ends = found.bridge_ends()
    return Answer(len(ends), pair_table(analysis, np.column_stack((found.parents[ends], ends))))


def _local_bridges(analysis: Analysis, arguments: ConnectivityArguments) -> Answer:
    from graph_kernels.algorithms.short_cycles import local_bridges, spans

    ends = local_bridges(analysis.rows)
    columns = {}
    if arguments.with_span:
        analysis.notes.append("A span is null where the edge is the only way between its ends.")
        hops = spans(analysis.rows, ends)
        columns["span"] = pa.array(hops, mask=np.isinf(hops))
    return Answer(len(ends) // 2, pair_table(analysis, ends, **columns))


def _biconnected_component_edges(analysis: Analysis, _: ConnectivityArguments) -> Answer:
    from graph_kernels.graph.edges import owners

    sources, targets = owners(analysis.rows), analysis.rows.neighbors
    once = sources < targets
    sources, targets = sources[once], targets[once]
    blocks = _biconnectivity(analysis).blocks_of(sources, targets)
    sizes = np.bincount(blocks)
    numbers = np.empty(len(sizes), np.uint32)
    numbers[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    columns = {"component": numbers[blocks], "source": sources, "target": targets}
    table = Table(analysis.graph.names, columns, Order("component"), ("source", "target"))
    return Answer(int(np.count_nonzero(sizes)), table)


def _bridge_components(analysis: Analysis, _: ConnectivityArguments) -> Answer:
    from graph_kernels.algorithms.partition import partition_from

    labels, sizes = partition_from(_biconnectivity(analysis).pieces)
    return Answer(len(sizes), Table(analysis.graph.names, {"component": labels}, Order("component")))


def _condensation(analysis: Analysis, _: ConnectivityArguments) -> Answer:
    from graph_kernels.algorithms.strong_components import strong_components

    offsets, neighbors, _weights = analysis.rows
    labels, sizes = strong_components(analysis.graph)
    sources, targets = np.repeat(labels, np.diff(offsets)), labels[neighbors]
    between = sources != targets
    pairs = np.sort(sources[between].astype(np.int64) << 32 | targets[between])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    columns = {"source_component": pairs >> 32, "target_component": pairs & 0xFFFF_FFFF}
    analysis.notes.append("graph_connectivity with method=strong lists the nodes of these components.")
    return Answer(len(sizes), Table(analysis.graph.names, columns, node_columns=()))


def _local_bridge_seconds(size: Size) -> float:
    return (per_pair(3e-9) if size.arguments.with_span else per_element(2e-7))(size)


_METHODS = {
    "node_connectivity": NODE_CUT,
    "edge_connectivity": EDGE_CUT,
    "minimum_node_cut": NODE_CUT,
    "minimum_edge_cut": EDGE_CUT,
    "articulation_points": Method(_articulation_points, direction="undirected"),
    "bridges": Method(_bridges, "native", direction="undirected"),
    "local_bridges": Method(
        _local_bridges,
        "native",
        direction="undirected",
        takes=("with_span",),
        seconds=_local_bridge_seconds,
        cheaper="Leave out with_span.",
    ),
    "biconnected_component_edges": Method(_biconnected_component_edges, direction="undirected"),
    "bridge_components": Method(_bridge_components, "native", direction="undirected"),
    "condensation": Method(_condensation, direction="directed"),
}


@method_tool(_METHODS)
def connectivity_analysis(context: Context, arguments: ConnectivityArguments) -> Answered:
    """Where the graph is fragile, ignoring weights. Connectivity and cuts are the fewest nodes or edges whose
    loss leaves no path. Articulation points, bridges and their components ignore direction. `value` is a
    count."""
    return Answered(**run_method(_METHODS, context, arguments))
