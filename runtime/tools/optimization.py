"""Reshaping a data set's graph: previewed, and then committed as its next revision."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from graph_kernels.construction.options import Operation
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from runtime.assets import datasets
from runtime.assets.records import Asset
from runtime.store.assets import check_base_revision
from runtime.tools.context import Context
from runtime.tools.datasets import THE_DATASET, DatasetArguments
from runtime.tools.declaration import Cost, Result, tool
from runtime.tools.fields import Whole
from runtime.tools.lookups import GraphArguments, Shown, Summary, summary
from runtime.tools.paging import Row, fitting

_MOST_OPERATIONS = 100
_STEP_BYTES = 2800


class OptimizationArguments(DatasetArguments):
    base_revision: Whole
    operations: list[Operation] = Field(min_length=1, max_length=_MOST_OPERATIONS)


class CommitArguments(OptimizationArguments):
    # A second copy of the operations' schema would only cost a model's context.
    operations: list[Annotated[Operation, WithJsonSchema({"type": "object"})]] = Field(
        min_length=1, max_length=_MOST_OPERATIONS
    )


class Optimized(Result, Summary):
    dataset_id: str
    base_revision: int
    revision: int | None = Field(description="Null in a preview.")
    num_nodes: int
    num_edges: int
    steps: list[Row] = Field(description="The size after each operation, and what it dropped.")


@tool(Cost.TASK, reads=(THE_DATASET,))
def preview_graph_optimization(context: Context, arguments: OptimizationArguments) -> Optimized:
    """What the operations would make of a data set's latest revision. Nothing changes. Their arguments are
    in get_graph_construction_capabilities."""
    _, outcome = _edited(context, context.assets.open("dataset", arguments.dataset_id), arguments)
    return Optimized(**outcome, revision=None)


@tool(Cost.TASK, writes=(THE_DATASET,), needs_approval=True)
def commit_graph_optimization(context: Context, arguments: CommitArguments) -> Optimized:
    """Applies all of preview_graph_optimization's operations, or none, as the next revision. Then
    load_constructed_graph."""
    base = context.assets.open_to_change("dataset", arguments.dataset_id)
    graph, outcome = _edited(context, base, arguments)
    facts = datasets.stage_graph(
        context.assets, graph, ", ".join(dict.fromkeys(each.op for each in arguments.operations))
    )
    return Optimized(**outcome, revision=context.assets.stage_revision(base, facts).revision)


def _edited(context: Context, base: Asset, arguments: OptimizationArguments) -> tuple[Graph, Row]:
    from graph_kernels.construction.operations import apply

    check_base_revision(arguments.base_revision, base.revision)
    graph, steps = datasets.open_graph(context.assets, base), []
    for number, operation in enumerate(arguments.operations, 1):
        try:
            graph, note = apply(graph, operation)
        except CodedError as error:
            raise CodedError(error.code, f"Operation {number}, {operation.op}: {error.message}") from None
        steps.append({"op": operation.op, **_size(graph)} | ({"note": note} if note else {}))
    about = {"dataset_id": base.id, "base_revision": base.revision, "steps": fitting(steps, _STEP_BYTES)}
    return graph, about | _size(graph) | summary(context, graph, Shown(GraphArguments()))


def _size(graph: Graph) -> Row:
    return {"num_nodes": graph.num_nodes, "num_edges": graph.num_edges}
