"""Turns a table's other columns into typed properties."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Indices
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import as_property
from graph_kernels.formats.dates import parse_dates
from graph_kernels.formats.endpoints import is_text
from graph_kernels.formats.lists import parse_lists
from graph_kernels.formats.long_columns import in_blocks
from graph_kernels.formats.numbers import (
    BadCell,
    currency_of,
    parse_reals,
    plain_numerals,
    require,
    without_missing,
)
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.table import Table
from graph_kernels.formats.typed_rows import TypedRows
from graph_kernels.graph.properties import property_type

# Tried in this order. A decimal is never inferred.
_DATES: tuple[ColumnType, ...] = ("date", "timestamp")
_INFERRED: tuple[ColumnType, ...] = ("integer", "real", "boolean", *_DATES, "list")
# Postcodes, telephone, card and part numbers, which would lose digits as numbers.
_CODE = r"^(0\d+|\+\d{7,}|\d{19,}|\d\d+[eE]\d+)$"
_MAX_DESCRIBED = 24
_PROBED_ROWS = 2**16


def read_properties(
    table: Table, columns: Iterable[int], options: ReadOptions, reading: Reading
) -> dict[str, pa.Array]:
    """Columns that are empty throughout are left out."""
    asked = table.types_asked(options)
    read = {
        table.names[column]: _read(table, column, asked.get(column), options, reading) for column in columns
    }
    return {name: values for name, values in read.items() if values is not None}


def _read(
    table: Table, column: int, asked: ColumnType | None, options: ReadOptions, reading: Reading
) -> pa.Array | None:
    given, kinds, scratch = None, _INFERRED, table.rows.scratch
    if isinstance(table.rows, TypedRows):
        given, kinds = as_property(table.rows.columns[column]), _DATES * table.rows.spells_dates
        if given.null_count == len(given) and not asked:
            return None
        kind = property_type(given.type)
        if kind == asked or (not asked and not (kinds and kind == "text")):
            return scratch.keep(given) if scratch else given
    values, codes = _cells_to_parse(table, column)
    if given is None and not pc.max(pc.binary_length(values)).as_py():
        return None
    try:
        typed = (
            convert_column(values, asked, table, options) if asked else _infer(values, kinds, table, options)
        )
    except BadCell as bad:
        place = table.place(bad.row if codes is None else int((codes == bad.row).argmax()), column)
        message = f"{place}: {bad}. To keep the column as written, make it text in `column_types`."
        raise CodedError("AMBIGUOUS_FILE" if bad.ambiguous else "INVALID_FILE", message) from None
    if not asked and typed.type == values.type:
        if given is not None:
            return given
        if not is_text(table, column):
            reading.note(
                f"{quoted(table.names[column], 40)} stays text: not all of it is plain numbers or dates. "
                "Giving it a type in `column_types` converts it, or shows the cell at fault."
            )
    elif typed.type == pa.float64() and (sign := currency_of(values)):
        reading.note(f"{quoted(table.names[column], 40)} was read as amounts in {sign}.")
    if codes is None:
        return typed
    return scratch.map(typed.take, codes.ravel()) if scratch else typed.take(codes.ravel())


def _cells_to_parse(table: Table, column: int) -> tuple[pa.Array, Indices | None]:
    """Only the distinct ones, with each row's index into them, unless they seldom repeat."""
    rows = table.rows
    is_long = len(rows) > _PROBED_ROWS
    if isinstance(rows, Rows) and is_long and len(rows[:_PROBED_ROWS].encode(column)[0]) > _PROBED_ROWS // 2:
        return rows.strings(column), None
    return rows.encode(column)


def describe_types(properties: Mapping[str, pa.Array]) -> dict[str, str]:
    return {
        name[:60]: property_type(column.type) for name, column in list(properties.items())[:_MAX_DESCRIBED]
    }


def _infer(cells: pa.Array, possible: Iterable[ColumnType], table: Table, options: ReadOptions) -> pa.Array:
    # Most types fail within the first cells, which spares a pass over all of them.
    kinds = [kind for kind in possible if len(cells) < 1000 or _may_be(cells[:100], kind, table, options)]
    if "real" in kinds and pc.match_substring_regex(cells, _CODE).true_count:
        kinds = []
    for kind in kinds:
        try:
            typed = convert_column(cells, kind, table, options)
        except BadCell as bad:
            if bad.ambiguous:
                raise
            continue
        if typed.null_count < len(typed):
            return typed
    return convert_column(cells, "text", table, options)


def _may_be(cells: pa.Array, kind: ColumnType, table: Table, options: ReadOptions) -> bool:
    try:
        convert(cells, kind, table.delimiter, options)
    except BadCell as bad:
        return bad.ambiguous
    return True


def _are_digits(cells: pa.Array) -> bool:
    """The usual case of whole numbers, told without a regular expression."""
    return not pc.ascii_is_decimal(cells).false_count and (pc.max(pc.binary_length(cells)).as_py() or 0) <= 18


def convert_column(cells: pa.Array, kind: ColumnType, table: Table, options: ReadOptions) -> pa.Array:
    def at_once(block: pa.Array, settled: ReadOptions) -> pa.Array:
        return convert(block, kind, table.delimiter, settled)

    scratch = table.rows.scratch
    return in_blocks(at_once, cells, kind, options, scratch) if scratch else at_once(cells, options)


def convert(cells: pa.Array, kind: ColumnType, delimiter: str, options: ReadOptions) -> pa.Array:
    if kind == "text":
        return pc.if_else(pc.equal(cells, ""), None, cells)
    if kind == "real":
        return parse_reals(cells, options.decimal, delimiter)
    if kind == "integer" and _are_digits(cells):
        return cells.cast(pa.int64())
    cells = without_missing(cells)
    if kind == "list":
        return parse_lists(cells)
    if kind == "boolean":
        require(cells, "(?i)true|false", "is neither true nor false")
        return cells.cast(pa.bool_())
    if kind in ("date", "timestamp"):
        return parse_dates(cells, options.day_first, with_time=kind == "timestamp")
    if kind == "integer":
        require(cells, r"-?\d{1,18}", "is not a whole number of up to 18 digits")
        return cells.cast(pa.int64())
    numerals = plain_numerals(cells, options.decimal, delimiter)
    require(numerals, r"-?\d{0,20}(\.\d{0,18})?", "is not a decimal of up to 20 digits and 18 places")
    places = pc.max(pc.binary_length(pc.replace_substring_regex(numerals, r"^[^.]*\.?", ""))).as_py()
    return numerals.cast(pa.decimal128(38, places or 0))
