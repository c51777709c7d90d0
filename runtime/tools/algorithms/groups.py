"""Partitions of the nodes: components, and what they share with communities."""

from typing import Literal

from pydantic import BaseModel, Field

from graph_kernels.arrays import Integers
from graph_kernels.tables import Order, Table
from runtime.sessions.manifest import Manifest
from runtime.tools.algorithms.connectedness import components
from runtime.tools.analysis import (
    Analysed,
    Analysis,
    AnalysisArguments,
    analysis_tool,
    graph_estimate,
    partitioned_estimate,
)
from runtime.tools.context import Context
from runtime.tools.declaration import Estimate, Promise

_GROUPS_SUMMARISED = 10
_CONNECTIVITY_RULES = {"weak": "simple", "strong": "simple"}


class Group(BaseModel):
    id: int
    size: int


class Grouped(Analysed):
    largest: list[Group] = Field(description="Groups are numbered from 0, largest first.")


def largest_groups(sizes: Integers) -> list[Group]:
    return [Group(id=number, size=size) for number, size in enumerate(sizes[:_GROUPS_SUMMARISED].tolist())]


class ConnectivityArguments(AnalysisArguments):
    method: Literal["weak", "strong"] = "weak"


class Components(Grouped):
    value: int = Field(description="The number of components.")


def _estimate(arguments: ConnectivityArguments, manifest: Manifest) -> Estimate:
    return (partitioned_estimate if arguments.method == "weak" else graph_estimate)(arguments, manifest)


@analysis_tool(
    parallel_edges=_CONNECTIVITY_RULES,
    promises={"weak": Promise(splits_by="partition"), "strong": Promise()},
    estimate=_estimate,
)
def graph_connectivity(context: Context, arguments: ConnectivityArguments) -> Components:
    """Splits the graph into connected components. `weak` ignores direction; in a `strong` component each
    node can reach every other along the edges' direction. Weights play no part."""
    rule = _CONNECTIVITY_RULES[arguments.method]
    analysis = Analysis(context, arguments, rule, undirected=arguments.method == "weak")
    partition = components(analysis)
    table = Table(analysis.graph.names, {"component": partition.labels}, Order("component"))
    return Components(
        value=len(partition.sizes), largest=largest_groups(partition.sizes), **analysis.conclude(table)
    )
