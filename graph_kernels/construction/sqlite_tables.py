"""The tables of a SQLite database, with their declared keys. Its views and triggers never run."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.construction.matching import TEXT
from graph_kernels.construction.options import MAX_TABLES
from graph_kernels.construction.relations import ForeignKey, Relation
from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.formats.columns import as_text, column_of
from graph_kernels.formats.dates import parse_dates
from graph_kernels.formats.limits import MAX_FILE_BYTES, check_limit, check_table_size
from graph_kernels.formats.numbers import BadCell

MAGIC = b"SQLite format 3\0"
# The declared type of a column that holds long numbers as text, which SQLite would otherwise round.
EXACT = "EXACT_TEXT"

_BATCH_ROWS = 2**14
# Longer than any key or hash.
_LONGEST_BLOB = 64
_TABLES = (
    r"SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
)
_BOOLEANS = pa.array(["0", "1", "f", "t", "false", "true"], TEXT)


def read_sqlite_file(path: Path, notes: list[str]) -> list[Relation]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
            return read_database(database, notes)
    except (sqlite3.Error, UnicodeError) as error:
        message = f"The SQLite file is damaged or cut short ({quoted(str(error), 120)}). Save it again."
        raise CodedError("INVALID_FILE", message) from None


def read_database(database: sqlite3.Connection, notes: list[str]) -> list[Relation]:
    kinds = dict(sorted(database.execute(_TABLES)))
    if others := [name for name, kind in kinds.items() if kind in ("view", "virtual")]:
        notes.append(f"Views and virtual tables were left out: {listed(others, 8)}.")
    names = [name for name, kind in kinds.items() if kind == "table"]
    check_limit(len(names), MAX_TABLES, "tables")
    return [_relation(database, name, notes) for name in names]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _relation(database: sqlite3.Connection, table: str, notes: list[str]) -> Relation:
    described = database.execute("SELECT name, type, pk FROM pragma_table_xinfo(?)", [table]).fetchall()
    # A covering index would otherwise decide the order of the rows.
    cursor = database.execute(f"SELECT * FROM {identifier(table)} NOT INDEXED")
    chunks: dict[int, list[pa.Array]] = {place: [] for place in range(len(described))}
    num_rows = size = 0
    while rows := cursor.fetchmany(_BATCH_ROWS):
        for place in list(chunks):
            values = [row[place] for row in rows]
            chunks[place].append(chunk := _chunk(values))
            size += chunk.nbytes
            if pa.types.is_binary(chunk.type) and pc.max(pc.binary_length(chunk)).as_py() > _LONGEST_BLOB:
                notes.append(
                    f"{quoted(f'{table}.{described[place][0]}')} holds binary data, and was left out."
                )
                del chunks[place]
        num_rows += len(rows)
        check_table_size(num_rows, len(described))
        check_limit(size, MAX_FILE_BYTES, "bytes in a table")
    columns = {described[place][0]: _typed(chunks.pop(place), described[place][1]) for place in list(chunks)}
    key = tuple(name for name, _, rank in sorted(described, key=lambda column: column[2]) if rank)
    is_usable = key and {*key} <= columns.keys()
    return Relation(
        table, columns, num_rows, key if is_usable else None, "schema", _declared(database, table)
    )


def _chunk(values: Sequence[Any]) -> pa.Array:
    """A SQLite column may hold values of any types. An import leaves empty text for missing numbers."""
    column = column_of(values)
    if column.type == TEXT and "" in values and any(isinstance(value, int | float) for value in values):
        return column_of([None if value == "" else value for value in values])
    return column


def _declared(database: sqlite3.Connection, table: str) -> list[ForeignKey]:
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
    keys = []
    for (_, parent), rows in groupby(database.execute(query, [table]), lambda row: row[:2]):
        _, _, columns, parent_columns = zip(*rows, strict=True)
        keys.append(ForeignKey(columns, parent, tuple(filter(None, parent_columns))))
    return keys


def _typed(chunks: list[pa.Array], declared: str) -> pa.Array:
    kinds = {chunk.type for chunk in chunks} - {pa.null()}
    if kinds and kinds <= {pa.int64(), pa.float64()}:
        with suppress(pa.ArrowInvalid):
            kind = pa.float64() if pa.float64() in kinds else pa.int64()
            column = pa.concat_arrays([chunk.cast(kind) for chunk in chunks])
            return _booleans(column) if "BOOL" in declared.upper() else column
    column = pa.concat_arrays([pa.array([], TEXT), *map(_texts, chunks)])
    if "BOOL" in declared.upper():
        return _booleans(column)
    return _decimals(column) if declared == EXACT else _dates(column)


def _texts(chunk: pa.Array) -> pa.Array:
    if pa.types.is_binary(chunk.type):
        return pa.array([None if value is None else value.hex() for value in chunk.to_pylist()], TEXT)
    return as_text(chunk)


def _booleans(column: pa.Array) -> pa.Array:
    places = pc.index_in(pc.ascii_lower(column.cast(TEXT)), _BOOLEANS)
    return pc.bit_wise_and(places, 1).cast(pa.bool_()) if places.null_count == column.null_count else column


def _decimals(column: pa.Array) -> pa.Array:
    places = pc.max(pc.binary_length(pc.replace_substring_regex(column, r"^[^.]*\.?", ""))).as_py()
    for kind in (pa.int64(), pa.decimal128(38, min(places or 0, 38))):
        with suppress(pa.ArrowInvalid):
            return column.cast(kind)
    return column


def _dates(column: pa.Array) -> pa.Array:
    """SQLite has no type for dates, which it keeps as text with the year first."""
    if not re.match(r"\d{4}[-/]\d\d?[-/]\d", pc.max(column).as_py() or ""):
        return column
    cells = pc.if_else(pc.equal(column, ""), None, column)
    for with_time in (False, True):
        with suppress(BadCell):
            return parse_dates(cells, None, with_time=with_time)
    return column
