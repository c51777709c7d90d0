"""Edges that share no node, and colours that no neighbours share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.names import find_node
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import pair_table
from runtime.tools.context import Context
from runtime.tools.fields import MAX_PAGE_ROWS, Node, Whole
from runtime.tools.methods import (
    Answer,
    Answered,
    Method,
    Size,
    method_tool,
    per_pair,
    run_method,
    unsuitable,
)
from runtime.tools.networkx_adapter import call_networkx, networkx_graph

# The blossom algorithm adds and doubles weights.
_HEAVIEST_WEIGHT = 1e290


class MatchingArguments(AnalysisArguments):
    max_cardinality: bool = Field(False, description="Most edges first, then weight.")
    edges: list[tuple[Node, Node]] | None = Field(
        None, max_length=MAX_PAGE_ROWS, description="The pairs that is_matching tests."
    )
    num_colors: Whole | None = Field(None, description="equitable_color: above the highest degree.")


def _edge_answer(analysis: Analysis, edges: Iterable[tuple[int, int]]) -> Answer:
    pairs = sorted({(min(edge), max(edge)) for edge in edges})
    if not analysis.weighted:
        return Answer(len(pairs), pair_table(analysis, pairs))
    graph = networkx_graph(analysis)
    weights = np.array([graph[source][target]["weight"] for source, target in pairs], np.float64)
    return Answer(float(weights.sum()), pair_table(analysis, pairs, weight=weights))


def _weighted_matching(analysis: Analysis, arguments: Any) -> Answer:
    if np.abs(analysis.rows.weights).max(initial=0) > _HEAVIEST_WEIGHT:
        raise CodedError(
            "LIMIT_EXCEEDED", "These weights add up to more than float64 holds. Scale them down."
        )
    options = {"maxcardinality": True} if arguments.max_cardinality else {}
    return _edge_answer(analysis, call_networkx(analysis, arguments.method, **options))


def _maximal_matching(analysis: Analysis, _: MatchingArguments) -> Answer:
    from graph_kernels.algorithms.maximal_matching import maximal_matching

    ends = maximal_matching(analysis.rows)
    return Answer(len(ends) // 2, pair_table(analysis, ends))


def _min_edge_cover(analysis: Analysis, _: MatchingArguments) -> Answer:
    isolated = np.flatnonzero(np.diff(analysis.rows.offsets) == 0)
    if len(isolated):
        name = quoted(analysis.graph.names[int(isolated[0])].as_py())
        raise unsuitable(f"No edges can cover every node, because {name} has none.")
    return _edge_answer(analysis, call_networkx(analysis, "min_edge_cover"))


def _is_matching(analysis: Analysis, arguments: Any) -> Answer:
    offsets, neighbors, _ = analysis.rows
    pairs = [[find_node(analysis.graph, name) for name in edge] for edge in arguments.edges]
    if len({node for pair in pairs for node in pair}) < 2 * len(pairs):
        return Answer(False)
    return Answer(all(target in neighbors[offsets[source] : offsets[source + 1]] for source, target in pairs))


def _color_answer(analysis: Analysis, colors: np.ndarray) -> Answer:
    if (analysis.graph.sources == analysis.graph.targets).any():
        analysis.notes.append("Self-loops were ignored.")
    table = Table(analysis.graph.names, {"color": colors}, Order("color"))
    return Answer(int(np.count_nonzero(np.bincount(colors))), table)


def _greedy_color(analysis: Analysis, _: MatchingArguments) -> Answer:
    from graph_kernels.algorithms.coloring import greedy_colors

    analysis.notes.append("Nodes were coloured by falling degree. Fewer colours may be enough.")
    return _color_answer(analysis, greedy_colors(analysis.rows))


def _equitable_color(analysis: Analysis, arguments: MatchingArguments) -> Answer:
    graph = networkx_graph(analysis, loops=False)
    least = max((degree for _, degree in graph.degree), default=0) + 1
    num_colors = least if arguments.num_colors is None else arguments.num_colors
    if num_colors < least:
        raise CodedError(
            "INVALID_ARGUMENT",
            f"num_colors must be at least {least}, above the highest degree. greedy_color may need fewer.",
        )
    if num_colors >= len(graph):
        return _color_answer(analysis, np.arange(len(graph)))
    colors = call_networkx(analysis, "equitable_color", num_colors, loops=False)
    return _color_answer(analysis, np.array([colors[node] for node in graph]))


def _equitable_seconds(size: Size) -> float:
    num_colors = min(size.nodes, size.arguments.num_colors or size.degrees().max() + 1)
    return float(4e-6 * size.nodes * num_colors + 1e-5 * size.edges)


_BLOSSOM = Method(
    _weighted_matching,
    "max",
    "strength",
    negative_weights=True,
    direction="undirected",
    networkx=True,
    seconds=per_pair(6e-7),
    cheaper="maximal_matching is quick, and has at least half as many edges as any matching.",
)
_METHODS = {
    "max_weight_matching": replace(_BLOSSOM, takes=("max_cardinality",)),
    "min_weight_matching": replace(_BLOSSOM, rule="min", weights="cost"),
    "maximal_matching": Method(_maximal_matching, direction="undirected"),
    "min_edge_cover": Method(
        _min_edge_cover, direction="undirected", networkx=True, seconds=_BLOSSOM.seconds
    ),
    "is_matching": Method(_is_matching, direction="undirected", requires=("edges",)),
    "greedy_color": Method(_greedy_color, direction="undirected", exactness="approximate"),
    "equitable_color": Method(
        _equitable_color,
        direction="undirected",
        takes=("num_colors",),
        networkx=True,
        seconds=_equitable_seconds,
        cheaper="greedy_color is quick.",
    ),
}


@method_tool(_METHODS)
def matching_coloring_analysis(context: Context, arguments: MatchingArguments) -> Answered:
    """Matchings, edge covers and colourings, ignoring direction. `value` is the total weight for the two
    weighted matchings, and otherwise the number of edges or colours. `min_weight_matching` is the lightest
    of the matchings with the most edges."""
    return Answered(**run_method(_METHODS, context, arguments))
