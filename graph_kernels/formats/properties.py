"""Turns a table's other columns into typed properties."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dates import parse_dates
from graph_kernels.formats.endpoints import is_text
from graph_kernels.formats.numbers import BadCell, parse_reals, plain_numerals, require, without_missing
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.table import Table
from graph_kernels.graph.properties import property_type

# Tried in this order. A decimal is never inferred.
_INFERRED: tuple[ColumnType, ...] = ("integer", "real", "boolean", "date", "timestamp")
_MAX_DESCRIBED = 24


def read_properties(
    table: Table, columns: Iterable[int], options: ReadOptions, reading: Reading
) -> dict[str, pa.Array]:
    """Columns that are empty throughout are left out."""
    asked = table.types_asked(options)
    properties = {}
    for column in columns:
        # Only distinct values are parsed.
        values, codes = table.rows.encode(column)
        if not pc.max(pc.binary_length(values)).as_py():
            continue
        try:
            if column in asked:
                typed = _convert(values, asked[column], table, options)
            else:
                typed = _infer(values, table, options)
        except BadCell as bad:
            place = table.place(int((codes == bad.row).argmax()), column)
            message = f"{place}: {bad}. To keep the column as written, make it text in `column_types`."
            raise CodedError("AMBIGUOUS_FILE" if bad.ambiguous else "INVALID_FILE", message) from None
        if column not in asked and typed.type == values.type and not is_text(table, column):
            reading.note(
                f"{quoted(table.names[column], 40)} stays text: not all of it is plain numbers or dates. "
                "Giving it a type in `column_types` converts it, or shows the cell at fault."
            )
        properties[table.names[column]] = typed.take(codes.ravel())
    return properties


def describe_types(properties: Mapping[str, pa.Array]) -> dict[str, str]:
    return {
        name[:60]: property_type(column.type) for name, column in list(properties.items())[:_MAX_DESCRIBED]
    }


def _infer(cells: pa.Array, table: Table, options: ReadOptions) -> pa.Array:
    # Most types fail within the first cells, which spares a pass over all of them.
    kinds = [kind for kind in _INFERRED if len(cells) < 1000 or _may_be(cells[:100], kind, table, options)]
    # Postcodes, telephone and card numbers would lose digits as numbers.
    if "real" in kinds and pc.match_substring_regex(cells, r"^(0\d+|\+\d{7,}|\d{19,})$").true_count:
        kinds = []
    for kind in kinds:
        try:
            typed = _convert(cells, kind, table, options)
        except BadCell as bad:
            if bad.ambiguous:
                raise
            continue
        if typed.null_count < len(typed):
            return typed
    return _convert(cells, "text", table, options)


def _may_be(cells: pa.Array, kind: ColumnType, table: Table, options: ReadOptions) -> bool:
    try:
        _convert(cells, kind, table, options)
    except BadCell as bad:
        return bad.ambiguous
    return True


def _convert(cells: pa.Array, kind: ColumnType, table: Table, options: ReadOptions) -> pa.Array:
    if kind == "text":
        return pc.if_else(pc.equal(cells, ""), None, cells)
    if kind == "real":
        return parse_reals(cells, options.decimal, table.delimiter)
    cells = without_missing(cells)
    if kind == "boolean":
        require(cells, "(?i)true|false", "is neither true nor false")
        return cells.cast(pa.bool_())
    if kind in ("date", "timestamp"):
        return parse_dates(cells, options.day_first, with_time=kind == "timestamp")
    if kind == "integer":
        require(cells, r"-?\d{1,18}", "is not a whole number of up to 18 digits")
        return cells.cast(pa.int64())
    numerals = plain_numerals(cells, options.decimal, table.delimiter)
    require(numerals, r"-?\d{0,20}(\.\d{0,18})?", "is not a decimal of up to 20 digits and 18 places")
    places = pc.max(pc.binary_length(pc.replace_substring_regex(numerals, r"^[^.]*\.?", ""))).as_py()
    return numerals.cast(pa.decimal128(38, places or 0))
