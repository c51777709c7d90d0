"""How far apart the nodes lie, and other measures of the whole graph's shape."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from graph_kernels.arrays import Floats
from graph_kernels.errors import CodedError
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.extremes import DIAMETER_IS_QUICKER, EXTREME_NODES, nodes_at
from runtime.tools.algorithms.sampling import all_pairs_seconds
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import score_table
from runtime.tools.context import Context
from runtime.tools.methods import (
    Answer,
    Answered,
    Method,
    method_tool,
    run_method,
    unsuitable,
)


def _total_distances(analysis: Analysis, arguments: Any) -> Floats:
    """From each node."""
    from graph_kernels.algorithms.distance_sums import distance_sums

    check_connected(analysis, arguments.method)
    return distance_sums(analysis.graph, analysis.projection.reversed()).total


def _eccentricity(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.eccentricity import eccentricities

    check_connected(analysis, arguments.method)
    values = eccentricities(analysis.graph, analysis.projection)
    return Answer(table=Table(analysis.graph.names, {"value": values}, Order("value")))


def _barycenter(analysis: Analysis, arguments: Any) -> Answer:
    values = _total_distances(analysis, arguments)
    return nodes_at(analysis, values, values.min())


def _wiener_index(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.graph.edges import total_weight

    return Answer(total_weight(_total_distances(analysis, arguments)) / (2 if analysis.undirected else 1))


def _global_efficiency(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.distance_sums import distance_sums

    pairs = analysis.graph.num_nodes * (analysis.graph.num_nodes - 1)
    return Answer(float(distance_sums(analysis.graph, _hops(analysis)).harmonic.sum()) / max(1, pairs))


def _hops(analysis: Analysis) -> Any:
    return replace(analysis.projection, parallel_edges="simple")


def _local_efficiency(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.local_efficiency import local_efficiencies

    scores = local_efficiencies(analysis.rows)
    return Answer(float(scores.sum()) / max(1, len(scores)), score_table(analysis, scores))


def _girth(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.short_cycles import girth

    length = girth(analysis.rows)
    if not length:
        analysis.notes.append("The graph has no cycle, so its girth is infinite.")
    return Answer(length or None)


def _by_degree(analysis: Analysis, degrees: np.ndarray, values: Floats) -> Answer:
    return Answer(table=Table(analysis.graph.names, {"degree": degrees, "value": values}, node_columns=()))


def _average_neighbor_degree(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.neighbor_degrees import average_neighbor_degrees

    scores = average_neighbor_degrees(analysis.scaled_rows, undirected=analysis.undirected)
    return Answer(table=score_table(analysis, scores))


def _average_degree_connectivity(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.neighbor_degrees import degree_connectivity

    return _by_degree(analysis, *degree_connectivity(analysis.scaled_rows, undirected=analysis.undirected))


def _rich_club(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.neighbor_degrees import rich_club_coefficients

    analysis.notes.append("Not normalised against random graphs. Self-loops play no part.")
    coefficients = rich_club_coefficients(analysis.rows)
    return _by_degree(analysis, np.arange(len(coefficients)), coefficients)


def _reciprocity(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.graph.adjacency import adjacency

    graph = analysis.graph
    if not graph.num_edges:
        raise unsuitable("reciprocity is a share of the edges, and this graph has none.")
    one_way = len(analysis.rows.neighbors)
    either_way = len(adjacency(graph, replace(_hops(analysis), direction="both")).neighbors)
    loops = len(np.unique(graph.sources[graph.sources == graph.targets]))
    return Answer((2 * one_way - either_way - loops) / one_way)


def _flow_hierarchy(analysis: Analysis, _: Any) -> Answer:
    from graph_kernels.algorithms.strong_components import strong_components

    offsets, neighbors, weights = analysis.rows
    weights = weights if len(weights) else np.ones(len(neighbors))
    if not weights.any():
        raise unsuitable("flow_hierarchy is a share of the edges' weight, and this graph has none.")
    labels = strong_components(analysis.graph).labels
    on_no_cycle = np.repeat(labels, np.diff(offsets)) != labels[neighbors]
    weights = weights / weights.max()
    return Answer(float(weights[on_no_cycle].sum() / weights.sum()))


def _estrada_index(analysis: Analysis, _: Any) -> Answer:
    offsets, neighbors, _ = analysis.rows
    linked = np.flatnonzero(np.diff(offsets))
    # An isolated node only adds an eigenvalue of 0.
    matrix = np.zeros((len(linked), len(linked)))
    rows = np.repeat(np.arange(len(linked)), np.diff(offsets)[linked])
    matrix[rows, np.searchsorted(linked, neighbors)] = 1
    eigenvalues = np.linalg.eigvalsh(matrix)
    with np.errstate(over="ignore"):
        index = float(np.exp(eigenvalues).sum()) + analysis.graph.num_nodes - len(linked)
    if math.isinf(index):
        raise CodedError(
            "LIMIT_EXCEEDED", f"The index, about e^{eigenvalues[-1]:.1f}, is more than float64 holds."
        )
    return Answer(index)


_DISTANCE = Method(
    _eccentricity,
    "min",
    "cost",
    weighted_by_default=False,
    splits_by="source",
    seconds=all_pairs_seconds,
    cheaper=DIAMETER_IS_QUICKER,
)
_DISTANCE_SUM = replace(_DISTANCE, cheaper="node_centrality can estimate closeness from samples.")
_NEIGHBOR_DEGREE = Method(_average_neighbor_degree, "refused", "strength", weighted_by_default=False)
_METHODS = {
    "center": EXTREME_NODES,
    "periphery": EXTREME_NODES,
    "eccentricity": _DISTANCE,
    "barycenter": replace(_DISTANCE_SUM, function=_barycenter),
    "wiener_index": replace(_DISTANCE_SUM, function=_wiener_index),
    "global_efficiency": Method(
        _global_efficiency, direction="undirected", splits_by="source", seconds=all_pairs_seconds
    ),
    "local_efficiency": Method(
        _local_efficiency,
        direction="undirected",
        seconds=lambda size: 1e-8 * size.nodes * float(np.mean(size.degrees() ** 2)),
        cheaper="global_metrics' average_clustering is a quick measure of the same kind.",
    ),
    "average_neighbor_degree": _NEIGHBOR_DEGREE,
    "average_degree_connectivity": replace(_NEIGHBOR_DEGREE, function=_average_degree_connectivity),
    "rich_club_coefficient": Method(_rich_club, direction="undirected"),
    "reciprocity": Method(_reciprocity, "refused", direction="directed"),
    "flow_hierarchy": Method(
        _flow_hierarchy, "sum", "strength", weighted_by_default=False, direction="directed"
    ),
    "estrada_index": Method(
        _estrada_index, "refused", direction="undirected", seconds=lambda size: 1e-10 * size.nodes**3
    ),
    "girth": Method(_girth, "native", direction="undirected"),
}


@method_tool(_METHODS)
def distance_measures(context: Context, arguments: AnalysisArguments) -> Answered:
    """Measures of distance and shape, in hops unless use_weight=true. center, periphery and barycenter list
    their nodes; they, eccentricity and wiener_index need a connected graph. The efficiencies,
    rich_club_coefficient, estrada_index and girth ignore direction."""
    return Answered(**run_method(_METHODS, context, arguments))
