"""Partitions of the nodes: components and communities."""

from typing import Literal

from pydantic import BaseModel, Field

from graph_kernels.arrays import Integers
from graph_kernels.tables import Order, Table
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool
from runtime.tools.context import Context
from runtime.tools.fields import Real, Whole

_GROUPS_SUMMARISED = 10
_CONNECTIVITY_RULES = {"weak": "simple", "strong": "simple"}
_COMMUNITY_RULES = {"louvain": "sum"}


class Group(BaseModel):
    id: int
    size: int


class Grouped(Analysed):
    largest: list[Group] = Field(description="Groups are numbered from 0, largest first.")


def _largest(sizes: Integers) -> list[Group]:
    return [Group(id=number, size=size) for number, size in enumerate(sizes[:_GROUPS_SUMMARISED].tolist())]


class ConnectivityArguments(AnalysisArguments):
    method: Literal["weak", "strong"] = "weak"


class Components(Grouped):
    value: int = Field(description="The number of components.")


@analysis_tool(parallel_edges=_CONNECTIVITY_RULES)
def graph_connectivity(context: Context, arguments: ConnectivityArguments) -> Components:
    """Splits the graph into connected components. `weak` ignores direction; in a `strong` component each
    node can reach every other along the edges' direction. Weights play no part."""
    from graph_kernels.algorithms.strong_components import strong_components
    from graph_kernels.algorithms.weak_components import weak_components

    rule = _CONNECTIVITY_RULES[arguments.method]
    analysis = Analysis(context, arguments, rule, undirected=arguments.method == "weak")
    partition = (weak_components if analysis.undirected else strong_components)(analysis.graph)
    table = Table(analysis.graph.names, {"component": partition.labels}, Order("component"))
    return Components(
        value=len(partition.sizes), largest=_largest(partition.sizes), **analysis.conclude(table)
    )


class CommunityArguments(AnalysisArguments):
    method: Literal["louvain"] = "louvain"
    resolution: Real = Field(1, gt=0, le=1e9, description="Above 1 favours smaller communities.")
    seed: Whole = 42


class Communities(Grouped):
    num_communities: int
    modularity: float


@analysis_tool(parallel_edges=_COMMUNITY_RULES)
def community_detection(context: Context, arguments: CommunityArguments) -> Communities:
    """Finds groups of nodes that are densely linked. Ignores direction and takes weights as strength.
    Communities describe structure; they do not prove that their members are of one kind."""
    from graph_kernels.algorithms.louvain import louvain

    rule = _COMMUNITY_RULES[arguments.method]
    analysis = Analysis(context, arguments, rule, "strength", undirected=True, exactness="approximate")
    analysis.notes.append(
        "Louvain is a heuristic: the modularity is exact, but another partition may score higher."
    )
    found = louvain(analysis.graph, analysis.projection, resolution=arguments.resolution, seed=arguments.seed)
    table = Table(analysis.graph.names, {"community": found.partition.labels}, Order("community"))
    sizes = found.partition.sizes
    return Communities(
        num_communities=len(sizes),
        modularity=found.modularity,
        largest=_largest(sizes),
        **analysis.conclude(table),
    )
