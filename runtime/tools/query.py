"""SQL over the graph and stored results."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import property_type
from graph_kernels.sql.engine import Limits, select
from graph_kernels.tables import Table
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import Analysed, graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, tool
from runtime.tools.evidence import Evidence
from runtime.tools.fields import GraphVersion, Real
from runtime.tools.filters import Sql, sql_tables
from runtime.tools.paging import Paged, fitting, table_page
from runtime.tools.stored import open_result

_SUMMARY_BYTES = 1000
_WORK_PER_SECOND = 30_000


class QueryArguments(Paged):
    sql: Sql
    graph_version: GraphVersion = None
    timeout_seconds: Real | None = Field(
        None, gt=0, le=600, description="Left out: 10, more on large graphs."
    )


class Queried(Analysed):
    columns: dict[str, str] = Field(description="The type of each column.")


def _limits(arguments: QueryArguments, manifest: Manifest) -> Limits:
    version = manifest.version(arguments.graph_version)
    limits = Limits.for_graph(version.num_nodes, version.num_edges)
    return limits._replace(seconds=arguments.timeout_seconds or limits.seconds)


def _estimate(arguments: QueryArguments, manifest: Manifest) -> Estimate:
    """A query's cost is unknown, so one that asks for more time than usual is taken to need it."""
    limits = _limits(arguments, manifest)
    work = max(graph_estimate(arguments, manifest).work, limits.seconds * _WORK_PER_SECOND)
    return Estimate(work, limits.memory_bytes)


@tool(Cost.TASK, reads=(GRAPH,), estimate=_estimate)
def query_graph(context: Context, arguments: QueryArguments) -> Queried:
    """Runs one DuckDB SELECT over `nodes` (node, type, properties), `edges` (edge_id, source, target, weight,
    type, properties) and stored results, each named by its result_id: `SELECT * FROM nodes JOIN res_… USING
    (node)`. An undirected edge is one row. `DESCRIBE nodes` lists the columns."""
    graph = context.graph(arguments.graph_version)
    tables, read = sql_tables(context, graph), []

    def recording(name: str) -> pa.Table:
        read.append(name)
        return tables(name)

    rows = select(arguments.sql, recording, _limits(arguments, context.manifest))
    results = sorted(name for name in read if name.startswith("res_"))
    table, evidence = _as_table(graph, rows), _evidence(context, graph, arguments, results)
    columns = fitting([(field.name, property_type(field.type)) for field in rows.schema], _SUMMARY_BYTES)
    return Queried(
        **table_page(context, table, arguments),
        columns=dict(columns),
        result_id=context.stage_table(table, evidence),
        evidence=evidence,
    )


def _as_table(graph: Graph, rows: pa.Table) -> Table:
    """Columns that name this graph's nodes are stored as nodes, so that other tools can use the result."""
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    node_columns = []
    for name in ("node", "source", "target"):
        if name in columns and columns[name].type == graph.names.type:
            nodes = pc.index_in(columns[name], graph.names)
            if not nodes.null_count:
                columns[name] = nodes.cast(pa.uint32()).to_numpy()
                node_columns.append(name)
    return Table(graph.names, columns, node_columns=tuple(node_columns))


def _evidence(context: Context, graph: Graph, arguments: QueryArguments, results: list[str]) -> Evidence:
    """A query is no more exact than the results that it reads."""
    sources = {name: open_result(context.blobs, context.session_id, name)[1] for name in results}
    notes = [
        f"Read {name}: {about['exactness']}, computed on version {about['graph_version']}."
        for name, about in sources.items()
    ]
    kinds = {about["exactness"] for about in sources.values()}
    return context.evidence(
        graph,
        arguments.graph_version,
        *fitting(notes, _SUMMARY_BYTES),
        exactness=next((kind for kind in ("bounded", "approximate") if kind in kinds), "exact"),
        scope="the rows that the query selects",
    )
