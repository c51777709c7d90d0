"""Brings a query's columns to types that a stored table, a JSON reply and a download can all hold."""

from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.sql.views import distinct_names

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

_PLAIN = {
    *(sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")),
    *("BOOLEAN", "FLOAT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"),
}
# What float64 always holds exactly.
_FLOAT_DIGITS = 15


def with_plain_columns(relation: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """Anything but a plain value, or a list of them, becomes text."""
    columns = []
    for number, kind in enumerate(map(str, relation.types), 1):
        element = kind.rpartition("[")[0] if kind.endswith("]") else kind
        if element in _PLAIN or (element.startswith("DECIMAL") and "[" not in element) or kind == "HUGEINT":
            columns.append(f"#{number}")
        else:
            columns.append(f"#{number}::VARCHAR")
    return relation.project(", ".join(f"{column} AS c{number}" for number, column in enumerate(columns)))


def plain_table(table: pa.Table, names: list[str]) -> pa.Table:
    names = distinct_names(names, "{}_2")
    for name, column in zip(names, table.columns, strict=True):
        _check_dates(name, column)
    return pa.table([_narrowed(column.combine_chunks()) for column in table.columns], names)


def _narrowed(column: pa.Array) -> pa.Array:
    """Sums and literals come as decimals, which JSON gives as text. They stay so only if digits need it."""
    if not pa.types.is_decimal(column.type):
        return column
    largest = pc.max(pc.abs(column)).as_py() or 0
    if column.type.scale == 0 and largest < 2**63:
        return column.cast(pa.int64())
    if largest < 10 ** (_FLOAT_DIGITS - column.type.scale):
        # By way of text, which rounds correctly.
        return column.cast(pa.large_string()).cast(pa.float64())
    return column


def _check_dates(name: str, column: pa.ChunkedArray) -> None:
    values = pc.list_flatten(column) if pa.types.is_nested(column.type) else column
    if pa.types.is_temporal(values.type):
        try:
            pc.min_max(values).as_py()
        except (OverflowError, ValueError):
            message = f"{quoted(name)} has a date outside the years 1 to 9999. Cast it to VARCHAR."
            raise CodedError("INVALID_SQL", message) from None
