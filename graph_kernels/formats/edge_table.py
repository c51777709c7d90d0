"""A table with one edge in each row, such as CSV, TSV, SNAP and KONECT lists, and triples."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Floats, Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dialect import DIRECTIONS, declaration, leading_comments
from graph_kernels.formats.directions import declare_directions, direction_column, two_way_rows
from graph_kernels.formats.doubts import (
    ask_about_count_line,
    check_for_lost_column,
    note_float_ids,
    note_shared_numbers,
)
from graph_kernels.formats.numbers import BadCell
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.properties import convert_column, read_properties
from graph_kernels.formats.roles import Roles, assign_roles
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.source import Source
from graph_kernels.formats.table import Table, read_table
from graph_kernels.formats.typed_rows import TypedRows
from graph_kernels.graph.assembly import Parts
from graph_kernels.graph.transforms import WEIGHTS_FILLED


def read_delimited(source: Source) -> Parts:
    text, options, reading = source.text, source.options, source.reading
    opening = text.opening()
    declared = declaration(leading_comments(opening))
    if declared in ("sym", "asym", "bip"):
        options = options.model_copy(update={"delimiter": options.delimiter or " ", "format": "edgelist"})
    table = read_table(text, options, reading)
    if options.header is None and not table.has_header:
        ask_about_count_line(table)
    parts = edges_of(table, options, reading)
    if declared == "bip":
        _separate_sides(parts, reading)
    if declared:
        parts.declared_directed = DIRECTIONS[declared]
    return parts


def edges_of(table: Table, options: ReadOptions, reading: Reading) -> Parts:
    if not len(table.rows):
        raise CodedError("INVALID_FILE", "The only row is a header. If it is an edge, pass `header`=false.")
    if isinstance(table.rows, Rows) and table.rows.widths.min() < 2:
        row = int(table.rows.widths.argmin())
        message = (
            f"Line {table.rows.line(row)}, {quoted(table.rows[row:].sample[0][0])}, has one cell, but an "
            f"edge needs a source and a target. The `delimiter` was taken to be {table.delimiter!r}."
        )
        raise CodedError("INVALID_FILE", message)
    roles = assign_roles(table, options, direction_column(table))
    check_for_lost_column(table, roles, options)
    table, names, codes = _endpoints(table, roles, reading)
    parts = Parts(names, codes[:, 0], codes[:, 1], names_are_distinct=True)
    note_float_ids(names, reading)
    note_shared_numbers(table, roles, reading)
    if roles.weight is not None:
        parts.weights, parts.notes = _weights(table, roles.weight, options)
    if roles.type is not None and len((types := read_types(table, roles.type)).dictionary):
        parts.edge_data = {"type": types}
    others = [column for column in range(len(table.names)) if column not in vars(roles).values()]
    parts.edge_properties = read_properties(table, others, options, reading)
    if roles.direction is not None:
        declare_directions(parts, two_way_rows(table, roles.direction), options)
        reading.note(f"Column {quoted(table.names[roles.direction])} gives the direction.")

    reading.source_column, reading.target_column = table.names[roles.source], table.names[roles.target]
    if roles.type is not None and parts.edge_data:
        reading.type_column = table.names[roles.type]
    if roles.weight is not None and parts.weights is not None:
        reading.weight_column = table.names[roles.weight]
    elif numeric := [
        name for name, column in parts.edge_properties.items() if column.type in (pa.int64(), pa.float64())
    ]:
        shown = ", ".join(quoted(name, 40) for name in numeric[:3])
        reading.note(
            f"The graph is unweighted. To make a property such as {shown} the weight, pass `weight_column`."
        )
    return parts


def read_types(table: Table, column: int) -> pa.Array:
    names, codes = table.rows.encode(column)
    indices = codes.ravel().view(np.int32)
    if (blank := pc.index(names, "").as_py()) >= 0:
        indices = pa.array(indices - (indices > blank), mask=indices == blank)
        names = names.filter(pc.not_equal(names, ""))
    return pa.DictionaryArray.from_arrays(indices, names)


def _endpoints(table: Table, roles: Roles, reading: Reading) -> tuple[Table, pa.Array, Indices]:
    """The table without the rows that are no edges, the names, and each row's two indices."""
    rows = table.rows
    names, codes = rows.encode(roles.source, roles.target)
    if table.has_header and isinstance(rows, Rows):
        # Files joined end to end repeat their header.
        source, target = (pc.index(names, table.names[end]).as_py() for end in (roles.source, roles.target))
        if min(source, target) >= 0:
            repeated = (codes[:, 0] == source) & (codes[:, 1] == target)
            if sum(np.count_nonzero(codes == end) for end in (source, target)) == 2 * repeated.sum():
                rows = rows.without(repeated, "the header again", reading)
    if pc.index(names, "").as_py() >= 0:
        blank = ~(rows.is_filled(roles.source) & rows.is_filled(roles.target))
        rows = rows.without(blank, "empty source or target", reading)
    if not len(rows):
        ends = " or ".join(quoted(table.names[end], 40) for end in (roles.source, roles.target))
        message = (
            f"In every row {ends} is empty. Check the file, or pass `source_column` and `target_column`."
        )
        raise CodedError("INVALID_FILE", message)
    if len(rows) < len(table.rows):
        names, codes = rows.encode(roles.source, roles.target)
    return replace(table, rows=rows), names, codes


def _weights(table: Table, column: int, options: ReadOptions) -> tuple[Floats | None, tuple[str, ...]]:
    if isinstance(table.rows, TypedRows) and (numbers := table.rows.numbers_in(column)) is not None:
        return numbers, ()
    cells = table.rows.strings(column)
    try:
        weights = convert_column(cells, "real", table, options)
        if not weights.null_count:
            return weights.to_numpy(), ()
        if options.default_weight is not None:
            note = f"Some edges were given no weight, and have weight {options.default_weight:g}."
            return weights.fill_null(options.default_weight).to_numpy(), (note,)
        if not pc.max(pc.binary_length(cells)).as_py():
            return None, ()
        # In a bare list, leaving the weight off is the usual way to say 1.
        may_omit = not table.has_header or table.delimiter == " " or table.lists_edges
        fits = pc.or_(weights.is_valid(), pa.array(table.rows.is_left_off(column) & may_omit))
        if fits.false_count:
            raise BadCell(cells, fits, "is empty or not a number. Fill it in, or pass `default_weight`")
    except BadCell as bad:
        message = f"{table.place(bad.row, column)}: the weight {bad}."
        if table.has_header and not bad.ambiguous:
            message += " If this column is no weight, make it text in `column_types`."
        raise CodedError("AMBIGUOUS_FILE" if bad.ambiguous else "INVALID_WEIGHT", message) from None
    return weights.fill_null(1.0).to_numpy(), (WEIGHTS_FILLED,)


def _separate_sides(parts: Parts, reading: Reading) -> None:
    """KONECT numbers each side of a bipartite graph from 1, so equal numbers are different nodes."""
    names, ends, count = [], [], 0
    for side, indices in (("left:", parts.sources), ("right:", parts.targets)):
        is_used = np.zeros(len(parts.names), np.bool_)
        is_used[indices] = True
        names.append(pc.utf8_replace_slice(parts.names.filter(is_used), 0, 0, side))
        ends.append((np.cumsum(is_used) - 1 + count).astype(np.uint32)[indices])
        count += len(names[-1])
    parts.names, (parts.sources, parts.targets) = pa.concat_arrays(names), ends
    reading.note(
        "The file is bipartite and numbers each side by itself, so nodes are named left:N and right:N."
    )
