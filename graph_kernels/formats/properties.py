"""Turns a table's other columns into typed properties."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError
from graph_kernels.formats.dates import parse_dates
from graph_kernels.formats.numbers import BadCell, parse_reals, plain_numerals, require, without_missing
from graph_kernels.formats.options import ColumnType, ReadOptions
from graph_kernels.formats.table import Table

# Tried in this order. A decimal is never inferred.
_INFERRED: tuple[ColumnType, ...] = ("integer", "real", "boolean", "date", "timestamp")
_TYPE_NAMES = {
    "int": "integer",
    "double": "real",
    "decimal": "decimal",
    "bool": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}
_MAX_DESCRIBED = 24


def read_properties(table: Table, columns: Iterable[int], options: ReadOptions) -> dict[str, pa.Array]:
    """Columns that are empty throughout are left out."""
    asked = table.types_asked(options)
    properties = {}
    for column in columns:
        # Only distinct values are parsed.
        values, codes = table.rows.encode(column)
        if not pc.max(pc.binary_length(values)).as_py():
            continue
        try:
            typed = (
                _convert(values, asked[column], table, options)
                if column in asked
                else _infer(values, table, options)
            )
        except BadCell as bad:
            place = table.place(int((codes == bad.row).argmax()), column)
            message = f"{place}: {bad}. To keep the column as written, make it text in `column_types`."
            raise CodedError("AMBIGUOUS_FILE" if bad.ambiguous else "INVALID_FILE", message) from None
        properties[table.names[column]] = typed.take(codes.ravel())
    return properties


def describe_types(properties: Mapping[str, pa.Array]) -> dict[str, str]:
    return {
        name[:60]: next(
            (kind for stem, kind in _TYPE_NAMES.items() if str(column.type).startswith(stem)), "text"
        )
        for name, column in list(properties.items())[:_MAX_DESCRIBED]
    }


def _infer(cells: pa.Array, table: Table, options: ReadOptions) -> pa.Array:
    present = without_missing(cells)
    # Postcodes, telephone and card numbers would lose digits as numbers.
    is_code = pc.match_substring_regex(present, r"^(0\d+|\+\d{7,}|\d{19,})$").true_count
    for kind in _INFERRED if present.null_count < len(present) else ():
        if is_code and kind in ("integer", "real"):
            continue
        try:
            # Most types fail within the first cells, which spares a pass over all of them.
            if len(cells) > 1000:
                _convert(cells[:100], kind, table, options)
        except BadCell as bad:
            if not bad.ambiguous:
                continue
        try:
            return _convert(cells, kind, table, options)
        except BadCell as bad:
            if bad.ambiguous:
                raise
    return _convert(cells, "text", table, options)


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
