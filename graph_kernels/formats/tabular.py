"""Any file that holds a table: delimited text, Parquet, Arrow, Excel, or JSON records."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError
from graph_kernels.formats.columnar import read_columnar
from graph_kernels.formats.dialect import detect_table_delimiter
from graph_kernels.formats.excel import Workbook
from graph_kernels.formats.json_values import json_table, parse_json
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.properties import read_properties
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.source import Source, open_source
from graph_kernels.formats.table import Table, read_table


class TypedTable(NamedTuple):
    # Of the sheet, or of the file without its extensions.
    name: str
    table: pa.Table
    reading: Reading


def read_typed_tables(path: Path, filename: str, options: ReadOptions) -> list[TypedTable]:
    """One table, or one for each sheet of a workbook unless `sheet` is given.

    Columns have the types that properties have, and are in one chunk. Of the options, those for the dialect,
    `header` and `column_types` apply.
    """
    source = open_source(path, filename, options)
    if source.reading.format != "excel":
        stem = Path(filename[:-3] if filename.lower().endswith(".gz") else filename).stem
        return [_typed(stem, source)]
    book, tables = Workbook(source), []
    for name in [book.choose(options.sheet)] if options.sheet else book.names:
        source.reading = Reading(format="excel", compression=source.reading.compression)
        try:
            tables.append(_typed(name, book.sheet(name)))
        except CodedError as error:
            raise error.within("the sheet", name) from None
    return tables


def _typed(name: str, source: Source) -> TypedTable:
    table = table_in(source, None)
    table = _without_repeated_header(table, source.reading)
    columns = read_properties(table, range(len(table.names)), source.options, source.reading)
    nothing = pa.nulls(len(table.rows), pa.large_string())
    typed = pa.table({column: columns.get(column, nothing) for column in table.names})
    return TypedTable(name, typed, source.reading)


def _without_repeated_header(table: Table, reading: Reading) -> Table:
    """Files joined end to end repeat it. Under a single column, such a row may as well be data."""
    named = [(column, name) for column, name in enumerate(table.names) if name != f"column_{column + 1}"]
    if not (table.has_header and isinstance(table.rows, Rows) and len(named) > 1):
        return table
    repeated = np.ones(len(table.rows), bool)
    for column, name in named:
        repeated[repeated] = np.asarray(pc.equal(table.rows[repeated].strings(column), name))
    return replace(table, rows=table.rows.without(repeated, "the header again", reading))


def table_in(source: Source, is_header: Callable[[Rows], bool] | None) -> Table:
    """For a workbook, `source` is one of its sheets."""
    kind = source.reading.format
    if kind in ("delimited", "excel"):
        find_delimiter = partial(detect_table_delimiter, named_as_csv=source.extension in ("csv", "tsv"))
        return read_table(source.text, source.options, source.reading, is_header, find_delimiter)
    if kind in ("parquet", "arrow"):
        return read_columnar(source)
    if kind == "json":
        return json_table(parse_json(source), source)
    raise CodedError("UNSUPPORTED_FORMAT", f"This is a graph in {kind} format, where a table is needed.")
