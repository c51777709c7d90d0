"""What kind of graph this is, and the orders and trees in which it can be walked."""

import math
import warnings
from typing import Any

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import NEIGHBORS, Direction
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import DEFAULT_MAX_RESULTS, MaxResults, enumerated, most_results, node_table
from runtime.tools.context import Context
from runtime.tools.fields import Node, Whole
from runtime.tools.methods import Answer, Answered, Method, method_tool, per_element, per_pair, run_method
from runtime.tools.networkx_adapter import call_networkx


class StructureArguments(AnalysisArguments):
    source: Node | None = Field(None, description="The root of bfs_tree or dfs_tree.")
    max_depth: Whole | None = None
    direction: Direction = "out"
    iterations: Whole = Field(3, ge=1, le=1000, description="Of the hash.")
    max_results: MaxResults = DEFAULT_MAX_RESULTS


def _trees_in_forest(analysis: Analysis) -> int | None:
    from graph_kernels.algorithms.weak_components import weak_components

    _, neighbors, multiplicities = analysis.rows
    trees = len(weak_components(analysis.graph).sizes)
    is_forest = not len(multiplicities) and len(neighbors) == 2 * (analysis.graph.num_nodes - trees)
    return trees if is_forest else None


def _is_tree(analysis: Analysis, _: StructureArguments) -> Answer:
    return Answer(_trees_in_forest(analysis) == 1)


def _is_forest(analysis: Analysis, _: StructureArguments) -> Answer:
    return Answer(_trees_in_forest(analysis) is not None)


def _is_dag(analysis: Analysis, _: StructureArguments) -> Answer:
    from graph_kernels.algorithms.topological_order import is_acyclic

    return Answer(not analysis.undirected and is_acyclic(analysis.graph))


def _is_bipartite(analysis: Analysis, _: StructureArguments) -> Answer:
    from graph_kernels.algorithms.coloring import two_sides

    sides = two_sides(analysis.rows)
    if len(sides) < analysis.graph.num_nodes:
        return Answer(False)
    return Answer(True, Table(analysis.graph.names, {"side": sides}))


def _search_tree(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.traversal_trees import breadth_first_tree, depth_first_forest

    graph = analysis.graph
    max_depth = graph.num_nodes if arguments.max_depth is None else arguments.max_depth
    roots = np.arange(graph.num_nodes) if arguments.source is None else [find_node(graph, arguments.source)]
    if arguments.method == "bfs_tree":
        tree = breadth_first_tree(analysis.rows, roots[0], max_depth)
    else:
        tree = depth_first_forest(analysis.rows, np.array(roots, np.uint32), max_depth)
    columns = {"source": tree.parents, "target": tree.children, "depth": tree.depths}
    return Answer(len(tree.children), Table(graph.names, columns, node_columns=("source", "target")))


def _lexicographical_sort(analysis: Analysis, _: StructureArguments) -> Answer:
    from graph_kernels.algorithms.topological_order import topological_order

    topological_order(analysis.graph)
    ranks = pc.rank(analysis.graph.names).to_numpy().tolist()
    order = call_networkx(analysis, "lexicographical_topological_sort", key=ranks.__getitem__)
    return Answer(table=node_table(analysis, order, position=np.arange(len(ranks))))


def _all_sorts(analysis: Analysis, arguments: StructureArguments) -> Answer:
    from graph_kernels.algorithms.topological_order import topological_order

    topological_order(analysis.graph)
    orders = call_networkx(analysis, "all_topological_sorts") if analysis.graph.num_nodes else []
    return enumerated(analysis, "order", orders, most_results(arguments), ordered=True)


def _score_sequence(analysis: Analysis, _: StructureArguments) -> Answer:
    from graph_kernels.algorithms.degree import row_strengths

    scores = row_strengths(analysis.rows, False).astype(np.int64)
    return Answer(table=Table(analysis.graph.names, {"value": scores}, Order("value")))


def _graph_hash(analysis: Analysis, arguments: StructureArguments) -> Answer:
    analysis.notes.append(
        "Different hashes prove that two graphs differ. Equal ones do not prove them alike."
    )
    with warnings.catch_warnings():
        # It warns that its hashes changed in version 3.5.
        warnings.simplefilter("ignore", UserWarning)
        return Answer(
            call_networkx(analysis, "weisfeiler_lehman_graph_hash", iterations=arguments.iterations)
        )


def _is_at_free(analysis: Analysis, _: StructureArguments) -> Answer:
    return Answer(call_networkx(analysis, "is_at_free", loops=False))


def _is_planar(analysis: Analysis, _: StructureArguments) -> Answer:
    # By Euler's formula, a planar graph has under three edges for each node.
    is_sparse = _count_linked_pairs(analysis) <= 3 * analysis.graph.num_nodes
    return Answer(is_sparse and call_networkx(analysis, "is_planar", loops=False))


def _is_tournament(analysis: Analysis, _: StructureArguments) -> Answer:
    pairs = math.comb(analysis.graph.num_nodes, 2)
    return Answer(len(analysis.rows.neighbors) == pairs == _count_linked_pairs(analysis))


def _count_linked_pairs(analysis: Analysis) -> int:
    from graph_kernels.algorithms.degree import neighbor_counts

    return int(neighbor_counts(analysis.graph, NEIGHBORS).sum()) // 2


_SEARCH = ("max_depth", "direction")
_METHODS = {
    "is_tree": Method(_is_tree, "native", direction="undirected"),
    "is_forest": Method(_is_forest, "native", direction="undirected"),
    "is_directed_acyclic_graph": Method(_is_dag),
    "bfs_tree": Method(_search_tree, direction="as asked", takes=_SEARCH, requires=("source",)),
    "dfs_tree": Method(_search_tree, direction="as asked", takes=(*_SEARCH, "source")),
    "lexicographical_topological_sort": Method(
        _lexicographical_sort,
        direction="directed",
        networkx=True,
        seconds=per_element(1e-6),
        cheaper="topological_sort gives some order at once.",
    ),
    "all_topological_sorts": Method(
        _all_sorts,
        direction="directed",
        takes=("max_results",),
        networkx=True,
        seconds=lambda size: 2e-8 * size.nodes**2 + 2e-7 * min(size.nodes * size.arguments.max_results, 5e6),
        cheaper="topological_sort gives one order at once.",
    ),
    "is_at_free": Method(
        _is_at_free,
        direction="undirected",
        networkx=True,
        seconds=lambda size: per_pair(5e-7)(size) + 5e-8 * size.nodes**3,
    ),
    "check_planarity": Method(
        _is_planar,
        direction="undirected",
        networkx=True,
        seconds=lambda size: 4e-5 * min(size.nodes + size.edges, 4 * size.nodes),
    ),
    "is_tournament": Method(_is_tournament, "refused", direction="directed"),
    "score_sequence": Method(_score_sequence, "native", direction="directed"),
    "is_bipartite": Method(_is_bipartite, direction="undirected"),
    "weisfeiler_lehman_graph_hash": Method(
        _graph_hash,
        "refused",
        takes=("iterations",),
        networkx=True,
        seconds=lambda size: 1.5e-6 * (size.nodes + size.edges) * size.arguments.iterations,
    ),
}


@method_tool(_METHODS)
def graph_structure_analysis(context: Context, arguments: StructureArguments) -> Answered:
    """Tests of the graph's shape (true or false in `value`), search trees and topological orders. is_tree,
    is_forest, is_bipartite, is_at_free and check_planarity ignore direction. `score_sequence` is the
    out-degrees, rising. Weights play no part."""
    return Answered(**run_method(_METHODS, context, arguments))
