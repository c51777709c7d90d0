"""The way in: a file or typed text becomes a graph, with an account of how it was read."""

from collections.abc import Callable
from pathlib import Path

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columnar import read_columnar
from graph_kernels.formats.dialect import looks_typed
from graph_kernels.formats.doubts import note_alike_names
from graph_kernels.formats.edge_table import edges_of, read_delimited
from graph_kernels.formats.excel import Workbook
from graph_kernels.formats.gexf import read_gexf
from graph_kernels.formats.gml import read_gml
from graph_kernels.formats.graphml import read_graphml
from graph_kernels.formats.json_graphs import read_json
from graph_kernels.formats.limits import MAX_TYPED_CHARACTERS, check_limit
from graph_kernels.formats.matrix_market import read_matrix_market
from graph_kernels.formats.networkx_list import read_networkx_list
from graph_kernels.formats.node_table import read_node_table, starts_with_names
from graph_kernels.formats.npz import read_npz
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.pajek import read_pajek
from graph_kernels.formats.properties import describe_types
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.source import Source, open_source
from graph_kernels.formats.tabular import table_in
from graph_kernels.formats.typed_edges import read_typed_edges
from graph_kernels.graph.assembly import Parts, assemble
from graph_kernels.graph.container import Graph
from graph_kernels.graph.transforms import concatenate

_EDGE_SHEETS = ("edges", "links", "relationships")
_NODE_SHEETS = ("nodes", "vertices")
_ROLES = ("source_column", "target_column", "weight_column", "type_column")
_LAYOUT = ("delimiter", "header", "skip_lines", "decimal")


def _read_columns(source: Source) -> Parts:
    return edges_of(read_columnar(source), source.options, source.reading)


def _read_text(source: Source) -> Parts:
    is_left_to_us = not any(getattr(source.options, name) for name in (*_ROLES, *_LAYOUT))
    if is_left_to_us and looks_typed(source.text.opening()):
        check_limit(
            len(source.content), MAX_TYPED_CHARACTERS, "bytes with arrows or brackets (save it as CSV)"
        )
        return read_typed_edges(source.utf8().decode(), source.reading)
    return read_delimited(source)


READERS: dict[str, Callable[[Source], Parts]] = {
    "delimited": _read_text,
    "excel": read_delimited,
    "parquet": _read_columns,
    "arrow": _read_columns,
    "json": read_json,
    "npz": read_npz,
    "graphml": read_graphml,
    "gexf": read_gexf,
    "gml": read_gml,
    "pajek": read_pajek,
    "mtx": read_matrix_market,
    "networkx": read_networkx_list,
}


def read_graph(
    path: Path,
    filename: str,
    options: ReadOptions,
    *,
    nodes_file: tuple[Path, str] | None = None,
    onto: Graph | None = None,
    scratch: Scratch | None = None,
) -> tuple[Graph, Reading]:
    """Reads the file at `path`, which its user calls `filename`, appended to `onto` if that is given.

    With `scratch` the file is streamed, and most of the graph lies on disk.
    """
    source = open_source(path, filename, options, scratch)
    reading = source.reading
    if reading.format == "excel":
        book = Workbook(source)
        source = book.sheet(book.choose(options.sheet, *_EDGE_SHEETS))
        if book.named(*_NODE_SHEETS) not in (None, reading.sheet):
            nodes_file = nodes_file or (path, filename)
    parts = READERS[reading.format](source)
    del source
    if reading.format == "excel":
        reading.encoding = reading.delimiter = None
    _check_roles_were_used(options, reading)
    data_set = filename.lower().partition(".")[0]
    graph, reading.direction_reason = assemble(parts, options.directed, data_set=data_set, onto=onto)
    if parts.declared_directed is not None and parts.declared_directed != graph.is_directed:
        declared = "directed" if parts.declared_directed else "undirected"
        reading.note(f"The file declares itself {declared}, which was overruled.")
    reading.edge_properties = describe_types(parts.edge_properties)
    reading.node_properties = describe_types(parts.node_properties)
    if nodes_file is not None:
        graph = _with_node_table(graph, nodes_file, options, reading, scratch)
    _note_unused_types(graph, options, reading)
    return _finish(graph, reading)


def read_edge_text(text: str, directed: bool | None, *, onto: Graph | None = None) -> tuple[Graph, Reading]:
    reading = Reading(format="edgelist")
    graph, reading.direction_reason = assemble(read_typed_edges(text, reading), directed, onto=onto)
    return _finish(graph, reading)


def _finish(graph: Graph, reading: Reading) -> tuple[Graph, Reading]:
    reading.direction = graph.semantic_type
    note_alike_names(graph.names, reading)
    for note in graph.notes:
        reading.note(note)
    return graph, reading


def _check_roles_were_used(options: ReadOptions, reading: Reading) -> None:
    given = [role for role in _ROLES if getattr(options, role) is not None]
    if given and reading.format in ("npz", "graph_data.v1", "mtx"):
        message = f"A file in {reading.format} format has no columns. Leave out `{given[0]}`."
        raise CodedError("INVALID_ARGUMENT", message)


def _note_unused_types(graph: Graph, options: ReadOptions, reading: Reading) -> None:
    properties = {name.casefold() for name in (*graph.edge_properties, *graph.node_properties)}
    if unused := [name for name in options.column_types or {} if name.strip().casefold() not in properties]:
        reading.note(f"`column_types` had no effect on {quoted(', '.join(unused))}, which is no property.")


def _with_node_table(
    graph: Graph,
    nodes_file: tuple[Path, str],
    options: ReadOptions,
    reading: Reading,
    scratch: Scratch | None,
) -> Graph:
    shared = options.model_dump(include={"encoding", "comments", "decimal"})
    try:
        source = open_source(*nodes_file, ReadOptions(**shared), scratch)
        if source.reading.format == "excel":
            book = Workbook(source)
            source = book.sheet(book.named(*_NODE_SHEETS) or book.choose(None))
        table = table_in(source, starts_with_names(graph.names))
        parts = read_node_table(table, graph.names, options, source.reading)
    except CodedError as error:
        raise error.within("the node table", nodes_file[1]) from None
    reading.node_key_column = source.reading.node_key_column
    reading.node_properties |= describe_types(parts.node_properties)
    for skipped in source.reading.skipped:
        reading.skip(f"node table: {skipped.reason}", skipped.count, skipped.first_line)
    for note in source.reading.notes:
        reading.note(f"Node table: {note}")
    return concatenate(graph, assemble(parts)[0])
