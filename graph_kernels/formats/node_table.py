"""A table with one node in each row, joined to a graph's nodes by name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.edge_table import read_types
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.properties import read_properties
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import is_quantity, names_key, names_node_type
from graph_kernels.graph.assembly import Parts


def starts_with_names(known_names: pa.Array) -> Callable[[Rows], bool]:
    """A first row that holds neither a known node nor a number is a header."""

    def is_header(rows: Rows) -> bool:
        first = rows.sample[0]
        is_known = pc.is_in(pa.array(first, pa.large_string()), known_names).true_count
        return not (is_known or any(map(is_quantity, first)))

    return is_header


def read_node_table(table: Table, known_names: pa.Array, options: ReadOptions, reading: Reading) -> Parts:
    """Nodes without edges. `known_names` shows which column is the key."""
    key = (
        table.find(options.name_column, "name_column")
        if options.name_column
        else _key_column(table, known_names)
    )
    table = replace(table, rows=table.rows.without(~table.rows.is_filled(key), "empty name", reading))
    names, codes = table.rows.encode(key)
    if len(names) < len(table.rows):
        row = int(np.argmax(codes.ravel() != np.arange(len(table.rows))))
        message = (
            f"{table.place(row, key)}: {quoted(names[codes[row, 0]].as_py())} is listed twice. Keep one row."
        )
        raise CodedError("INVALID_FILE", message)

    parts = Parts.without_edges(names)
    describe_nodes(
        parts, table, [column for column in range(len(table.names)) if column != key], options, reading
    )
    reading.node_key_column = table.names[key][:80]
    if absent := pc.is_in(known_names, names).false_count:
        reading.note(f"{absent:,} of the nodes that have edges are not in it.")
    return parts


def describe_nodes(
    parts: Parts, table: Table, columns: list[int], options: ReadOptions, reading: Reading
) -> None:
    """Row i describes node i. Of `columns`, one may be the type, and the others are properties."""
    kind = next((at for at in columns if names_node_type(table.names[at])), None)
    if kind is not None and len((types := read_types(table, kind)).dictionary):
        parts.node_data = {"type": types}
    parts.node_properties = read_properties(table, [at for at in columns if at != kind], options, reading)


def _key_column(table: Table, known_names: pa.Array) -> int:
    """The column that names the most known nodes. A column called `id` or the like wins a tie."""
    scores = [
        (pc.is_in(known_names, table.rows.encode(column)[0]).true_count, names_key(name), -column)
        for column, name in enumerate(table.names)
    ]
    matches, _, column = max(scores)
    if not matches:
        message = f"No column names any node of the edge file. The columns are {table.describe()}."
        raise CodedError("INVALID_FILE", message)
    return -column
