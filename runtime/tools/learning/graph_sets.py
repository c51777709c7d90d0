"""The session's set of labelled graphs, which is bound apart from the active graph."""

import math
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from graph_kernels.graph.graph_set import write_graph_set
from graph_kernels.graph.properties import property_type
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, Result, tool
from runtime.tools.fields import Whole
from runtime.tools.files import FileArguments
from runtime.tools.learning.subjects import GRAPH_SET, bound_set
from runtime.tools.paging import Paged, Row, abridged, page_of

_MOST_CLASSES_SHOWN = 100


class LoadedSet(Result):
    filename: str
    num_graphs: int
    num_nodes: int = Field(description="Of all the graphs together.")
    num_edges: int
    num_classes: int | None = Field(description="Null where the labels are real or have several columns.")
    class_counts: dict[str, int]
    node_properties: list[str] = Field(description="The features, unless `feature_properties` picks some.")


@tool(
    Cost.TASK,
    reads=("file:{filename}",),
    writes=(GRAPH_SET,),
    estimate=lambda arguments, manifest: Estimate(math.inf),
    uses_torch=True,
)
def load_graph_classification_dataset(context: Context, arguments: FileArguments) -> LoadedSet:
    """Binds an uploaded TU .zip, or a .pt of plain tensors, for graph classification. The active graph
    stays."""
    from graph_kernels.formats.graph_sets import read_graph_set

    graphs = read_graph_set(context.file(arguments.filename))
    context.stage_graph_set(partial(write_graph_set, graphs=graphs))
    has_classes = pa.types.is_integer(graphs.labels.type)
    classes, counts = np.unique(graphs.labels if has_classes else [], return_counts=True)
    return LoadedSet(
        filename=arguments.filename,
        num_graphs=len(graphs),
        num_nodes=graphs.union.num_nodes,
        num_edges=graphs.union.num_edges,
        num_classes=len(classes) or None,
        class_counts=dict(zip(map(str, classes[:_MOST_CLASSES_SHOWN]), counts.tolist(), strict=False)),
        node_properties=list(graphs.union.node_properties)[:_MOST_CLASSES_SHOWN],
    )


class MemberArguments(Paged):
    graph_index: Whole = Field(description="From 0.")
    activate: bool = False


class Member(Result):
    graph_index: int
    label: Any
    num_nodes: int
    num_edges: int
    node_properties: dict[str, str]
    graph_version: int | None = Field(description="The new version, if it was activated.")
    rows: list[Row] = Field(description="Its edges.")
    total: int
    truncated: bool


@tool(Cost.TASK, reads=(GRAPH_SET,), writes=(GRAPH,), is_dry_run=lambda arguments: not arguments.activate)
def load_graph_classification_graph(context: Context, arguments: MemberArguments) -> Member:
    """Shows one graph of the bound set. activate=true also makes it the active graph, for analysis."""
    graphs = bound_set(context)
    graph, operation = graphs.member(arguments.graph_index), "load_graph_classification_graph"
    shown = slice(arguments.page_size)
    ends = {
        "source": graph.names.take(graph.sources[shown]),
        "target": graph.names.take(graph.targets[shown]),
    }
    rows = pa.table(ends | {name: column[shown] for name, column in graph.edge_properties.items()})
    return Member(
        **page_of(rows.to_pylist(), graph.num_edges, 0, arguments),
        graph_index=arguments.graph_index,
        label=abridged(graphs.labels[arguments.graph_index].as_py()),
        num_nodes=graph.num_nodes,
        num_edges=graph.num_edges,
        node_properties={
            name: property_type(column.type) for name, column in [*graph.node_properties.items()][:50]
        },
        graph_version=context.stage_version(graph, operation).graph_version if arguments.activate else None,
    )
