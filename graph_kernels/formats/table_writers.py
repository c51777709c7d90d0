"""Writes a table for download, a batch at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

TableFormat = Literal["json", "csv", "parquet", "arrow"]

_FORMULA_START = r"^\s*[=+\-@]|^[\t\r\n]"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def as_spreadsheet_text(table: pa.Table) -> pa.Table:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    for position, column in enumerate(table.columns):
        if pa.types.is_large_string(column.type) or pa.types.is_string(column.type):
            is_formula = pc.and_not(
                pc.match_substring_regex(column, _FORMULA_START),
                pc.match_substring_regex(column, _PLAIN_NUMBER),
            )
            if pc.any(is_formula).as_py():
                escaped = pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)
                table = table.set_column(position, table.field(position), escaped)
    return table


def _lists_as_json(table: pa.Table) -> pa.Table:
    for position, field in enumerate(table.schema):
        if pa.types.is_nested(field.type):
            values = table.column(position).to_pylist()
            texts = [None if value is None else orjson.dumps(value, default=str) for value in values]
            table = table.set_column(position, field.name, pa.array(texts, pa.large_string()))
    return table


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
        lambda batches: _with_writer(
            pa.csv.CSVWriter, map(as_spreadsheet_text, map(_lists_as_json, batches))
        ),
    ),
    "parquet": Writer(
        "application/vnd.apache.parquet", lambda batches: _with_writer(pa.parquet.ParquetWriter, batches)
    ),
    "arrow": Writer(
        "application/vnd.apache.arrow.file", lambda batches: _with_writer(pa.ipc.new_file, batches)
    ),
}
