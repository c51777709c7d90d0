"""What a picture may be coloured or sized by, and the picture's caption."""

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.algorithms.degree import degrees
from graph_kernels.drawing.sampling import Part
from graph_kernels.drawing.scene import Measure
from graph_kernels.drawing.styles import PALETTE, is_number
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from runtime.reports.sources import GROUP_COLUMNS, Source, main_column, open_source
from runtime.tools.context import Context
from runtime.tools.editing import matched_rows


def measure(context: Context, graph: Graph, name: str) -> tuple[Measure, list[str]]:
    """`name` is a property, `type`, `label`, `degree`, or a result's id with perhaps `.column`."""
    own = {key: graph.node_data[key] for key in ("type", "label") if key in graph.node_data}
    own |= graph.node_properties
    if name in own:
        return _checked(name, own[name], name), []
    if name == "degree":
        return degree_measure(graph), []
    if not name.startswith("res_"):
        known = listed(dict.fromkeys(["degree", *own]))
        raise CodedError(
            "INVALID_ARGUMENT", f"No property {quoted(name)}. Give a result_id, or one of {known}."
        )
    result_id, _, column = name.partition(".")
    return result_measure(context, graph, open_source(context.blobs, context.session_id, result_id), column)


def degree_measure(graph: Graph) -> Measure:
    return Measure("degree", pa.array(degrees(graph, "both", weighted=False)), is_grouping=False)


def result_measure(context: Context, graph: Graph, source: Source, column: str) -> tuple[Measure, list[str]]:
    table, version = source.table, context.manifest.versions.get(source.evidence["graph_version"])
    column = column or main_column(table) or ""
    if (
        "node" not in table.column_names
        or "edge_id" in table.column_names
        or column not in table.column_names
    ):
        message = (
            f"{source.result_id} needs a row for each node, and a column of values, chosen as in "
            f"'{source.result_id}.value'. Its columns are {listed(table.column_names)}."
        )
        raise CodedError("INVALID_ARGUMENT", message)
    name = source.method or column if column == "value" else column
    is_own = version is not None and context.graph(version.graph_version) is graph
    if is_own and table.node_columns == ("node",) and "node" not in table.columns:
        return _checked(name, pa.array(table.columns[column]), column), []
    _, rows, note = matched_rows(context, graph, source.result_id)
    return _checked(name, rows[column].combine_chunks(), column), [f"{quoted(name)}: {note}"]


def _checked(name: str, values: pa.Array, column: str) -> Measure:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_nested(values.type):
        raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} holds lists. Choose a column of single values.")
    if pa.types.is_null(values.type):
        values = values.cast(pa.string())
    is_grouping = not is_number(values.type) or (
        pa.types.is_integer(values.type)
        and column != "value"
        and (column in GROUP_COLUMNS or pc.count_distinct(values).as_py() <= len(PALETTE))
    )
    return Measure(name, values, is_grouping)


def caption(graph: Graph, version: int, part: Part, size: Measure) -> str:
    shown = f"{graph.num_nodes:,} nodes" if part.scope == "whole graph" else part.scope
    return f"Version {version}: {shown}, with {part.edges_among_nodes:,} edges. Size shows {size.name}."
