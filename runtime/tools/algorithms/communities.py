"""Groups of nodes that are densely linked."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.connectedness import check_connected
from runtime.tools.algorithms.groups import Grouped, largest_groups
from runtime.tools.analysis import Analysis, AnalysisArguments
from runtime.tools.context import Context
from runtime.tools.evidence import Convergence
from runtime.tools.fields import Real, Whole
from runtime.tools.methods import Answer, Method, Size, method_tool, per_element, run_method
from runtime.tools.networkx_adapter import call_networkx

# The fluids read the graph at most this many times over.
_FLUID_PASSES = 100

Resolution = Annotated[Real, Field(gt=0, le=1e9, description="Above 1 favours smaller communities.")]


class CommunityArguments(AnalysisArguments):
    resolution: Resolution = 1
    seed: Whole = 42
    num_communities: Annotated[Whole, Field(ge=1)] | None = Field(
        None, description="For asyn_fluidc and girvan_newman."
    )


class Communities(Grouped):
    num_communities: int
    modularity: float


def _answer(analysis: Analysis, labels: Indices, sizes: np.ndarray, modularity: float) -> Answer:
    analysis.notes.append(
        "The method is a heuristic: the modularity is exact, but another partition may score higher."
    )
    table = Table(analysis.graph.names, {"community": labels}, Order("community"))
    fields = {"num_communities": len(sizes), "modularity": modularity, "largest": largest_groups(sizes)}
    return Answer(table=table, fields=fields)


def _labels_answer(analysis: Analysis, arguments: Any, labels: Indices) -> Answer:
    from graph_kernels.algorithms.modularity import first_level
    from graph_kernels.algorithms.partition import partition_from

    labels, sizes = partition_from(labels)
    level = first_level(analysis.graph, analysis.projection, arguments.method)
    return _answer(analysis, labels, sizes, level.modularity_of(labels, arguments.resolution))


def _sets_answer(analysis: Analysis, arguments: Any, groups: Iterable[Collection[int]]) -> Answer:
    """A node in none of the groups is alone."""
    labels = np.arange(analysis.graph.num_nodes, dtype=np.uint32)
    for group in groups:
        labels[list(group)] = min(group)
    return _labels_answer(analysis, arguments, labels)


def _multilevel(analysis: Analysis, arguments: Any) -> Answer:
    from graph_kernels.algorithms.louvain import leiden, louvain

    detect = leiden if arguments.method == "leiden" else louvain
    found = detect(analysis.graph, analysis.projection, resolution=arguments.resolution, seed=arguments.seed)
    return _answer(analysis, *found.partition, found.modularity)


def _label_propagation(analysis: Analysis, arguments: CommunityArguments) -> Answer:
    from graph_kernels.algorithms.label_propagation import semi_synchronous_labels

    return _labels_answer(analysis, arguments, semi_synchronous_labels(analysis.graph, analysis.projection))


def _label_propagation_asyn(analysis: Analysis, arguments: CommunityArguments) -> Answer:
    from graph_kernels.algorithms.label_propagation import asynchronous_labels

    labels = asynchronous_labels(analysis.graph, analysis.projection, arguments.seed)
    return _labels_answer(analysis, arguments, labels)


def _greedy_modularity(analysis: Analysis, arguments: CommunityArguments) -> Answer:
    from graph_kernels.graph.weights import weight_range

    heaviest = weight_range(analysis.graph, analysis.projection).highest
    if not heaviest:
        return _sets_answer(analysis, arguments, [])
    if not 1e-290 < heaviest < 1e290:
        raise CodedError(
            "LIMIT_EXCEEDED", "greedy_modularity cannot add up such extreme weights. Rescale them."
        )
    groups = call_networkx(
        analysis, "community.greedy_modularity_communities", "weight", arguments.resolution
    )
    return _sets_answer(analysis, arguments, groups)


def _girvan_newman(analysis: Analysis, arguments: CommunityArguments) -> Answer:
    groups = list(call_networkx(analysis, "connected_components"))
    wanted = _wanted_count(analysis, arguments) or min(len(groups) + 1, analysis.graph.num_nodes)
    splits = call_networkx(analysis, "community.girvan_newman", loops=False)
    while len(groups) < wanted:
        groups = next(splits)
    return _sets_answer(analysis, arguments, groups)


def _asyn_fluidc(analysis: Analysis, arguments: CommunityArguments) -> Answer:
    from graph_kernels.algorithms.fluid_communities import fluid_communities

    wanted = _wanted_count(analysis, arguments) or 1
    check_connected(analysis, "asyn_fluidc")
    max_work = _FLUID_PASSES * (analysis.graph.num_nodes + len(analysis.rows.neighbors))
    found = fluid_communities(analysis.rows, wanted, arguments.seed % 2**32, max_work)
    if not found.is_settled:
        analysis.notes.append("The borders were still moving when the fluids were stopped.")
    convergence = Convergence(converged=found.is_settled, iterations=found.rounds)
    return replace(_labels_answer(analysis, arguments, found.labels), facts={"convergence": convergence})


def _wanted_count(analysis: Analysis, arguments: CommunityArguments) -> int | None:
    if (arguments.num_communities or 0) > analysis.graph.num_nodes:
        message = f"num_communities cannot exceed the number of nodes, {analysis.graph.num_nodes:,}."
        raise CodedError("INVALID_ARGUMENT", message)
    return arguments.num_communities


def _girvan_newman_seconds(size: Size) -> float:
    # Betweenness is computed anew for each edge removed, and a split can take a good share of them.
    return 2e-7 * size.nodes * (size.nodes + size.edges) * size.edges


def _method(function: Callable[[Analysis, Any], Answer], *, weighted: bool = True, **row: Any) -> Method:
    if weighted:
        row |= {"rule": "sum", "weights": "strength"}
    if row.get("networkx"):
        row["cheaper"] = "leiden and louvain are quick."
    return Method(function, direction="undirected", exactness="approximate", **row)


_K = {"k": "num_communities"}
_METHODS = {
    "louvain": _method(_multilevel, takes=("resolution",)),
    "leiden": _method(_multilevel, takes=("resolution",), seconds=per_element(3e-7)),
    "label_propagation": _method(_label_propagation),
    "label_propagation_asyn": _method(_label_propagation_asyn),
    "greedy_modularity": _method(
        _greedy_modularity,
        takes=("resolution",),
        networkx=True,
        seconds=lambda size: 2e-6 * size.edges * size.nodes**0.5 + 1e-7 * size.edges * size.nodes,
    ),
    "girvan_newman": _method(
        _girvan_newman,
        weighted=False,
        takes=("num_communities",),
        synonyms=_K,
        networkx=True,
        seconds=_girvan_newman_seconds,
    ),
    "asyn_fluidc": _method(
        _asyn_fluidc, weighted=False, requires=("num_communities",), synonyms=_K, seconds=per_element(7e-7)
    ),
}


@method_tool(_METHODS, default="louvain")
def community_detection(context: Context, arguments: CommunityArguments) -> Communities:
    """Finds densely linked groups, ignoring direction. Weights are strength, but girvan_newman and
    asyn_fluidc ignore them. leiden keeps each group connected; label propagation is quickest. A community
    does not prove its members to be of one kind."""
    return Communities(**run_method(_METHODS, context, arguments))
