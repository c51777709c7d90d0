"""Writes a table for download, a batch at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from graph_kernels.formats.columns import spelled_out

TableFormat = Literal["json", "csv", "parquet", "arrow"]

_FORMULA_START = r"^\s*[=+\-@]|^[\t\r\n]"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def formulas_in(texts: Any) -> pa.BooleanArray:
    found = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA_START), pc.match_substring_regex(texts, _PLAIN_NUMBER)
    )
    return found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found


def as_spreadsheet_text(table: pa.Table) -> pa.Table:
    """Lists become JSON, and an apostrophe goes before text that a spreadsheet would run as a formula."""
    columns = [
        spelled_out(column)
        if pa.types.is_nested(column.type) or pa.types.is_decimal(column.type)
        else _inert(column)
        for column in table.columns
    ]
    return pa.table(columns, _inert(pa.array(table.column_names)).to_pylist())


def _inert(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if (
        column.type not in (pa.string(), pa.large_string())
        or not (formulas := formulas_in(column)).true_count
    ):
        return column
    return pc.if_else(formulas, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _json(batches: Iterable[pa.Table]) -> Iterator[bytes]:
    yield b'{"success":true,"rows":['
    for position, batch in enumerate(batches):
        yield (b"," if position else b"") + orjson.dumps(batch.to_pylist(), default=str)[1:-1]
    yield b"]}"


def _with_writer(
    open_writer: Callable[[io.BytesIO, pa.Schema], Any], batches: Iterable[pa.Table]
) -> Iterator[bytes]:
    sink = io.BytesIO()
    writer = None
    for batch in batches:
        writer = writer or open_writer(sink, batch.schema)
        writer.write_table(batch)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()


class Writer(NamedTuple):
    media_type: str
    # Takes one batch or more, of which only a sole batch may be empty.
    write: Callable[[Iterable[pa.Table]], Iterator[bytes]]
    batch_rows: int = 2**17


WRITERS: dict[TableFormat, Writer] = {
    # Small batches, because making Python objects holds the interpreter against other requests.
    "json": Writer("application/json", _json, batch_rows=4096),
    "csv": Writer(
        "text/csv",
        lambda batches: _with_writer(pa.csv.CSVWriter, map(as_spreadsheet_text, batches)),
    ),
    "parquet": Writer(
        "application/vnd.apache.parquet", lambda batches: _with_writer(pa.parquet.ParquetWriter, batches)
    ),
    "arrow": Writer(
        "application/vnd.apache.arrow.file", lambda batches: _with_writer(pa.ipc.new_file, batches)
    ),
}
