"""The arguments that narrow a graph, and the tables that a caller's SQL may name."""

from typing import Annotated, Any

import pyarrow as pa
from pydantic import Field

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.sql.engine import Tables
from graph_kernels.sql.views import edge_view, node_view
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments
from runtime.tools.fields import Node
from runtime.tools.guide import SHARED_ARGUMENTS
from runtime.tools.paging import abridged
from runtime.tools.stored import open_result

Sql = Annotated[str, Field(min_length=1, max_length=100_000)]
# Like a node's name, a type may look like a number.
_Types = Annotated[list[Node], Field(min_length=1)]


class FilterArguments(Arguments):
    node_types: _Types | None = Field(None, description=SHARED_ARGUMENTS["node_types"])
    edge_types: _Types | None = Field(None, description=SHARED_ARGUMENTS["edge_types"])
    node_where: Sql | None = Field(None, description=SHARED_ARGUMENTS["node_where"])
    edge_where: Sql | None = Field(None, description=SHARED_ARGUMENTS["edge_where"])


def filters_given(arguments: FilterArguments) -> dict[str, Any]:
    values = {name: getattr(arguments, name) for name in FilterArguments.model_fields}
    return {name: value for name, value in values.items() if value is not None}


def filter_scope(arguments: FilterArguments, part: Graph, whole: Graph) -> str:
    conditions = (
        f"{name}: {abridged(value if isinstance(value, str) else ', '.join(value))}"
        for name, value in filters_given(arguments).items()
    )
    return (
        f"{part.num_nodes:,} of {whole.num_nodes:,} nodes and {part.num_edges:,} of {whole.num_edges:,} "
        f"edges ({'; '.join(conditions)})"
    )


def sql_tables(context: Context, graph: Graph) -> Tables:
    def table(name: str) -> pa.Table:
        if name in ("nodes", "edges"):
            return node_view(graph) if name == "nodes" else edge_view(graph)
        if not name.startswith("res_"):
            message = f"There is no table {quoted(name)}. Use nodes, edges or a result's id."
            raise CodedError("INVALID_SQL", message)
        return open_result(context.blobs, context.session_id, name)[0].take()

    return table
