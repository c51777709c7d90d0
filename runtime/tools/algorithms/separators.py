"""The methods of `connectivity_analysis` that find the fewest nodes or edges whose loss splits the graph."""

from typing import Any

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.names import find_node
from runtime.tools.algorithms.connectedness import components
from runtime.tools.analysis import Analysis
from runtime.tools.answers import node_table, pair_table
from runtime.tools.methods import Answer, Method, Size, check_patience, per_element, per_pair, unsuitable

_FLOW_FROM_EACH_NODE = per_pair(1e-8)
_CHEAPER = "Give source and target, or look for bridges and articulation_points."


def _ends(analysis: Analysis, arguments: Any) -> tuple[int, int] | None:
    if arguments.source is None and arguments.target is None:
        return None
    if arguments.source is None or arguments.target is None or arguments.source == arguments.target:
        raise CodedError("INVALID_ARGUMENT", "Give two different nodes as source and target, or neither.")
    return find_node(analysis.graph, arguments.source), find_node(analysis.graph, arguments.target)


def _needs_no_cut(analysis: Analysis) -> bool:
    count = len(components(analysis).sizes)
    if count > 1:
        analysis.notes.append("Already some node has no path to some other, so nothing need be removed.")
    return count > 1 or analysis.graph.num_nodes < 2


def _check_patience(analysis: Analysis, arguments: Any) -> None:
    size = Size.of(analysis, arguments)
    check_patience(size, _FLOW_FROM_EACH_NODE(size), _CHEAPER)


def _smallest_node_cut(analysis: Analysis, arguments: Any) -> np.ndarray:
    from graph_kernels.algorithms.biconnectivity import biconnectivity
    from graph_kernels.algorithms.separators import NodeCuts

    if _needs_no_cut(analysis):
        return np.empty(0, np.uint32)
    if analysis.undirected and len(points := biconnectivity(analysis.rows).articulation_points()):
        return points[:1]
    cuts, at_least = NodeCuts(analysis.graph, analysis.projection), 2 if analysis.undirected else 1
    if len(cuts.around_weakest_node()[1]) > at_least:
        _check_patience(analysis, arguments)
    return cuts.smallest(at_least)


def _node_cut(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.separators import NodeCuts

    if (ends := _ends(analysis, arguments)) is None:
        nodes = _smallest_node_cut(analysis, arguments)
        return Answer(len(nodes), node_table(analysis, nodes))
    cuts = NodeCuts(analysis.graph, analysis.projection)
    if not cuts.is_edge(*ends):
        nodes = cuts.between(*ends)
        return Answer(len(nodes), node_table(analysis, nodes))
    if arguments.method == "minimum_node_cut":
        raise unsuitable(
            f"An edge joins {quoted(arguments.source)} to {quoted(arguments.target)}, so no other nodes "
            "separate them. minimum_edge_cut does."
        )
    analysis.notes.append("An edge joins the two, and counts as one of the paths that share no node.")
    return Answer(len(cuts.between(*ends)))


def _edge_cut(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.cuts import global_minimum_cut
    from graph_kernels.algorithms.separators import edge_cut, smallest_directed_edge_cut

    graph, projection = analysis.graph, analysis.projection
    if ends := _ends(analysis, arguments):
        cut = edge_cut(graph, projection, *ends)
    elif _needs_no_cut(analysis):
        return Answer(0, pair_table(analysis, [], edges=np.empty(0, np.int64)))
    elif analysis.undirected:
        cut = global_minimum_cut(graph, projection)
    else:
        _check_patience(analysis, arguments)
        cut = smallest_directed_edge_cut(graph, projection)
    counts = cut.capacities.astype(np.int64)
    return Answer(int(counts.sum()), pair_table(analysis, np.column_stack(cut[:2]), edges=counts))


NODE_CUT = Method(_node_cut, takes=("source", "target"), seconds=per_element(5e-7))
EDGE_CUT = Method(_edge_cut, "native", takes=("source", "target"), seconds=per_element(5e-7))
