"""How well a given grouping of the nodes fits the edges."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property
from graph_kernels.tables import Order, Table
from runtime.tools.algorithms.communities import Resolution
from runtime.tools.analysis import Analysed, Analysis, AnalysisArguments, analysis_tool
from runtime.tools.context import Context
from runtime.tools.stored import open_result

_RULE = "sum"


class QualityArguments(AnalysisArguments):
    property: str | None = Field(
        None, description="A node property, `type` or `label`; or the result's column."
    )
    result_id: str | None = Field(None, description="A stored table with a row for each node.")
    resolution: Resolution = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.property is None and self.result_id is None:
            raise ValueError("give property or result_id")
        return self


class Quality(Analysed):
    modularity: float
    coverage: float | None = Field(description="The share of the weight that lies within groups.")
    num_communities: int


@analysis_tool(parallel_edges={"partition_quality": _RULE})
def partition_quality(context: Context, arguments: QualityArguments) -> Quality:
    """Scores a grouping of the nodes, from a property or a stored result: its modularity, and each group's
    size and conductance (low means well separated). Ignores direction and takes weights as strength."""
    from graph_kernels.algorithms.modularity import first_level

    analysis = Analysis(context, arguments, _RULE, "strength", undirected=True)
    graph = analysis.graph
    values = (
        _stored_groups(context, graph, arguments) if arguments.result_id else _own_groups(graph, arguments)
    )
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_nested(values.type):
        raise CodedError("INVALID_ARGUMENT", "A list cannot name a group. Choose a column of single values.")
    if values.null_count:
        example = quoted(graph.names.filter(values.is_null())[0].as_py())
        message = (
            f"{values.null_count:,} nodes have no group, such as {example}. Leave them out with node_where."
        )
        raise CodedError("INVALID_ARGUMENT", message)
    encoded = values.dictionary_encode()
    labels, count = np.asarray(encoded.indices, np.uint32), len(encoded.dictionary)
    groups = first_level(graph, analysis.projection, "Modularity").merged(labels, count)
    columns = {
        "community": encoded.dictionary,
        "size": np.bincount(labels, minlength=count),
        "conductance": pa.array(groups.conductances(), from_pandas=True),
    }
    return Quality(
        modularity=groups.modularity(arguments.resolution),
        coverage=groups.modularity(0) if groups.strengths.any() else None,
        num_communities=count,
        **analysis.conclude(Table(graph.names, columns, Order("size", descending=True), node_columns=())),
    )


def _own_groups(graph: Graph, arguments: QualityArguments) -> pa.Array:
    built_in = {name: graph.node_data[name] for name in ("type", "label") if name in graph.node_data}
    return find_property({**built_in, **graph.node_properties}, arguments.property or "", "node")


def _stored_groups(context: Context, graph: Graph, arguments: QualityArguments) -> pa.Array:
    """Matched by name, so the result may come from another version."""
    table, _ = open_result(context.blobs, context.session_id, arguments.result_id or "")
    others = [name for name in table.column_names if name != "node"]
    column = arguments.property or (others[0] if len(others) == 1 else None)
    if "node" not in table.column_names or column not in others:
        known = ", ".join(table.column_names)
        message = f"The result needs a column `node`, and one that property names. It has: {known}."
        raise CodedError("INVALID_ARGUMENT", message)
    rows = table.take()
    nodes, values = rows["node"].cast(pa.large_string()).combine_chunks(), rows[column].combine_chunks()
    if nodes.equals(graph.names):
        return values
    if pc.count_distinct(nodes).as_py() < len(nodes):
        raise CodedError(
            "INVALID_ARGUMENT", "The result has several rows for one node, so it is no partition."
        )
    return values.take(pc.index_in(graph.names, nodes))
