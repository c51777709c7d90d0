"""A table with one node in each row, joined to a graph's nodes by name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Bytes
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.edge_table import read_types
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.properties import read_properties
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.signatures import refuse_other_text
from graph_kernels.formats.table import Table, read_table
from graph_kernels.formats.text import decode
from graph_kernels.formats.vocabulary import is_quantity, names_key, words
from graph_kernels.graph.assembly import Parts


def read_node_table(content: Bytes, known_names: pa.Array, options: ReadOptions, reading: Reading) -> Parts:
    """Nodes without edges. `known_names` shows which column is the key, and whether there is a header."""

    def is_header(rows: Rows) -> bool:
        first = rows.sample[0]
        is_known = pc.is_in(pa.array(first, pa.large_string()), known_names).true_count
        return not (is_known or any(map(is_quantity, first)))

    own = Reading(format="csv")
    text = decode(content, options.encoding, own)
    refuse_other_text(text.opening())
    table = read_table(text, ReadOptions(comments=options.comments), own, is_header)
    key = _key_column(table, known_names)
    rows = table.rows.without(~table.rows.is_filled(key), "empty name", own)
    table = Table(rows, table.names, table.has_header, table.delimiter)
    names, codes = rows.encode(key)
    if len(names) < len(rows):
        row = int(np.argmax(codes.ravel() != np.arange(len(rows))))
        message = (
            f"{table.place(row, key)}: {quoted(names[codes[row, 0]].as_py())} is listed twice. Keep one row."
        )
        raise CodedError("INVALID_FILE", message)

    no_edges = np.empty(0, np.uint32)
    parts = Parts(names, no_edges, no_edges, names_are_distinct=True)
    others = [column for column in range(len(table.names)) if column != key]
    if types := [column for column in others if words(table.names[column]) in (["type"], ["node", "type"])]:
        parts.node_data = {"type": read_types(table, types[0])}
        others.remove(types[0])
    parts.node_properties = read_properties(table, others, options, own)
    reading.node_key_column = table.names[key][:80]
    for skipped in own.skipped:
        reading.skip(f"node table: {skipped.reason}", skipped.count, skipped.first_line)
    for note in own.notes:
        reading.note(f"Node table: {note}")
    if absent := pc.is_in(known_names, names).false_count:
        reading.note(f"{absent:,} of the nodes that have edges are not in the node table.")
    return parts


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
