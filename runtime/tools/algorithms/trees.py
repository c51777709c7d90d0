"""Spanning trees, dominators, and questions about directed acyclic graphs."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from graph_kernels.errors import CodedError
from graph_kernels.graph.names import find_node
from graph_kernels.graph.projection import SUCCESSORS
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.routes import STOPPED, effort
from runtime.tools.algorithms.spanning import spanning_table
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.answers import (
    DEFAULT_MAX_RESULTS,
    MOST_ROWS,
    MaxResults,
    enumerated,
    most_results,
    node_table,
    pair_table,
)
from runtime.tools.context import Context
from runtime.tools.fields import Node, Whole
from runtime.tools.methods import (
    Answer,
    Answered,
    Method,
    method_tool,
    per_pair,
    run_method,
    unsuitable,
)
from runtime.tools.networkx_adapter import call_networkx
from runtime.tools.paging import abridged

# Some 20 seconds. How long random walks take depends on the graph's shape far more than on its size.
_MOST_STEPS = 500_000_000


class TreeArguments(AnalysisArguments):
    source: Node | None = Field(None, description="The dominators' root, or one node of the ancestor's pair.")
    target: Node | None = None
    seed: Whole = 42
    max_results: MaxResults = DEFAULT_MAX_RESULTS


def _maximum_spanning_tree(analysis: Analysis, _: TreeArguments) -> Answer:
    return Answer(*spanning_table(analysis, maximum=True))


def _random_spanning_tree(analysis: Analysis, arguments: TreeArguments) -> Answer:
    from graph_kernels.algorithms.random_tree import random_forest
    from graph_kernels.algorithms.weak_components import weak_components

    rows, partition = analysis.rows, weak_components(analysis.graph)
    if not rows.weights.all():
        raise unsuitable("random_spanning_tree needs weights above 0. Pass use_weight=false to ignore them.")
    # Any roots give the same distribution, and walks meet a hub soonest.
    hubs_first = np.argsort(-np.diff(rows.offsets).astype(np.int64), kind="stable")
    roots = hubs_first[np.unique(partition.labels[hubs_first], return_index=True)[1]].astype(np.uint32)
    max_steps = 2**62 if arguments.strict else _MOST_STEPS
    parents = random_forest(rows, roots, arguments.seed % 2**32, max_steps)
    if len(parents) < analysis.graph.num_nodes:
        raise CodedError(
            "TOO_EXPENSIVE",
            f"Random walks had not covered this graph after {max_steps:,} steps. minimum_spanning_tree gives "
            "some tree at once. Or pass strict=true to run it up to the deadline.",
        )
    if len(roots) > 1:
        analysis.notes.append(f"The graph is not connected, so this is a forest of {len(roots):,} trees.")
    children = np.flatnonzero(parents != np.arange(len(parents)))
    return Answer(len(children), pair_table(analysis, np.column_stack((parents[children], children))))


def _lowest_common_ancestor(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.shortest_paths import costs_from
    from graph_kernels.algorithms.topological_order import topological_order

    graph, backwards = analysis.graph, analysis.projection.reversed()
    pair = [find_node(graph, name) for name in (arguments.source, arguments.target)]
    order = topological_order(graph).nodes
    is_common = np.isfinite(costs_from(graph, backwards, pair[0]) + costs_from(graph, backwards, pair[1]))
    # The last in topological order has no common ancestor below it.
    lowest = order[is_common[order]][-1:]
    name = graph.names[int(lowest[0])].as_py() if len(lowest) else None
    return Answer(abridged(name) if arguments.is_default_page else name, node_table(analysis, lowest))


def _immediate_dominators(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.dominators import immediate_dominators

    nodes, dominators = immediate_dominators(analysis.graph, find_node(analysis.graph, arguments.source))
    table = pair_table(analysis, np.column_stack((nodes, dominators))[1:], ("node", "dominator"))
    return Answer(table=table, facts={"scope": "reachable nodes"})


def _dominance_frontiers(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.dominators import dominance_frontiers

    most = MOST_ROWS + analysis.graph.num_edges
    pairs = dominance_frontiers(analysis.graph, find_node(analysis.graph, arguments.source), most)
    facts = {"scope": "reachable nodes"}
    if len(pairs) == most:
        analysis.notes.append(STOPPED["size"])
        facts["exactness"] = "bounded"
    return Answer(table=pair_table(analysis, pairs, ("node", "frontier")), facts=facts)


def _longest_path(analysis: Analysis, _: TreeArguments) -> Answer:
    from graph_kernels.algorithms.longest_path import longest_path
    from graph_kernels.algorithms.topological_order import topological_order

    nodes, lengths = longest_path(analysis.rows, topological_order(analysis.graph).nodes)
    length = float(lengths[-1]) if len(nodes) else 0.0
    if math.isinf(length):
        raise CodedError("LIMIT_EXCEEDED", "The path weighs more than float64 holds. Scale the weights down.")
    return Answer(length, node_table(analysis, nodes, value=lengths))


def _antichains(analysis: Analysis, arguments: TreeArguments) -> Answer:
    from graph_kernels.algorithms.topological_order import topological_order

    antichains = call_networkx(analysis, "antichains", topological_order(analysis.graph).nodes.tolist())
    analysis.notes.append("The empty antichain is not counted.")
    return enumerated(analysis, "antichain", filter(None, antichains), most_results(arguments))


def _is_aperiodic(analysis: Analysis, _: TreeArguments) -> Answer:
    from graph_kernels.algorithms.shortest_paths import costs_from

    check_connected(analysis, "is_aperiodic")
    graph = analysis.graph
    # Round any cycle the changes of level cancel, so its length is the sum of its edges' slack.
    levels = costs_from(graph, SUCCESSORS, 0).astype(np.int64)
    slacks = np.flatnonzero(np.bincount(levels[graph.sources] + 1 - levels[graph.targets]))
    return Answer(bool(np.gcd.reduce(slacks) == 1))


def _colliders(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.colliders import colliders

    most = most_results(arguments)
    only_unlinked = arguments.method == "v_structures"
    found, is_complete = colliders(analysis.graph, only_unlinked, most + 1, effort(analysis, arguments))
    facts = {}
    if not is_complete:
        analysis.notes.append(STOPPED["count" if len(found) > most else "effort"])
        facts = {"exactness": "bounded", "scope": f"the first {len(found[:most]):,} found"}
    table = pair_table(analysis, found[:most], ("parent", "node", "other_parent"))
    return Answer(len(table), table, facts)


_LONGEST_PATH = Method(_longest_path, "max", "cost", negative_weights=True, direction="directed")
_COLLIDERS = Method(_colliders, direction="directed", takes=("max_results",))
_METHODS = {
    "maximum_spanning_tree": Method(
        _maximum_spanning_tree, "max", "cost", negative_weights=True, direction="undirected"
    ),
    "random_spanning_tree": Method(
        _random_spanning_tree,
        "sum",
        "strength",
        weighted_by_default=False,
        direction="undirected",
        takes=("seed",),
    ),
    "lowest_common_ancestor": Method(
        _lowest_common_ancestor, direction="directed", requires=("source", "target")
    ),
    "immediate_dominators": Method(_immediate_dominators, direction="directed", requires=("source",)),
    "dominance_frontiers": Method(
        _dominance_frontiers, direction="directed", at_worst="bounded", requires=("source",)
    ),
    "dag_longest_path": _LONGEST_PATH,
    "dag_longest_path_length": _LONGEST_PATH,
    "antichains": Method(
        _antichains, direction="directed", takes=("max_results",), networkx=True, seconds=per_pair(2e-7)
    ),
    "is_aperiodic": Method(_is_aperiodic, direction="directed"),
    "colliders": _COLLIDERS,
    "v_structures": _COLLIDERS,
}


@method_tool(_METHODS)
def tree_dag_analysis(context: Context, arguments: TreeArguments) -> Answered:
    """Spanning trees, which ignore direction, and analyses of directed graphs. The maximum tree and longest
    path add up weights; the random tree uses them if use_weight=true. Longest paths, ancestors and antichains
    need a DAG."""
    return Answered(**run_method(_METHODS, context, arguments))
