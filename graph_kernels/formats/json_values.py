"""JSON and JSON Lines, and lists of records as tables."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import column_of
from graph_kernels.formats.limits import check_table_size
from graph_kernels.formats.source import Source
from graph_kernels.formats.table import Table, typed_table
from graph_kernels.formats.vocabulary import endpoint_pairs

# Under these keys Cytoscape, graphology and Neo4j keep what others write beside the id.
_WRAPPERS = ("data", "attributes", "properties")


def parse_json(source: Source) -> Any:
    """JSON Lines comes back as a list. NaN, which Python writes, is allowed, and big integers stay exact."""
    text = source.utf8()
    try:
        return from_json(text)
    except ValueError as error:
        if "trailing characters" not in str(error):
            raise _invalid(str(error)) from None
    source.reading.format = "jsonl"
    values = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip():
                values.append(from_json(line))
        except ValueError as error:
            raise _invalid(re.sub(r"at line 1\b", f"at line {number}", str(error))) from None
    return values


def _invalid(problem: str) -> CodedError:
    if "recursion limit" in problem:
        return CodedError("LIMIT_EXCEEDED", "The limit is 200 levels of nesting, and this input has more.")
    return CodedError("INVALID_FILE", f"This is neither JSON nor JSON Lines: {problem}.")


def json_table(document: Any, source: Source) -> Table:
    rows = document if isinstance(document, list) else rows_in(document) or [document]
    if isinstance(document, dict) and (key := next((k for k in document if document[k] is rows), None)):
        source.reading.note(f"Only the list {quoted(key, 40)} was read.")
    if rows and all(type(row) is list for row in rows):
        return _table_of_lists(rows, source)
    return typed_table([*columns_of(rows, "row").items()], source.reading, spells_dates=True)


def rows_in(document: Any) -> list[Any] | None:
    """Of an object that is a table: pandas' orients `columns`, `split` and `table`, or a wrapped list."""
    if not isinstance(document, dict) or not document:
        return None
    values = [*document.values()]
    if {"columns", "data"} <= document.keys() and _holds(document["data"], list):
        names = [*map(str, document["columns"])] if type(document["columns"]) is list else []
        return [dict(zip(names, row, strict=False)) for row in document["data"]] if names else None
    if wrapped := [value for value in values if _holds(value, dict)]:
        if len(wrapped) > 1:
            raise CodedError("INVALID_FILE", "The JSON holds several tables. Save each in a file of its own.")
        return wrapped[0]  # type: ignore[no-any-return]
    if _holds(values, dict) and all(value.keys() == values[0].keys() for value in values):
        if not all(map(str.isdecimal, values[0])):
            return [{"key": key, **record} for key, record in document.items()]
        values = [[value[row] for row in values[0]] for value in values]
    if _holds(values, list) and len({*map(len, values)}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _holds(value: Any, kind: type) -> bool:
    return type(value) is list and set(map(type, value)) == {kind}


def _table_of_lists(rows: list[list[Any]], source: Source) -> Table:
    check_table_size(len(rows), max(map(len, rows)))
    has_header = source.options.header
    if has_header is None:
        has_header = bool(endpoint_pairs([*map(str, rows[0])], couples=False))
    names = map(str, rows[0]) if has_header else ()
    columns = [
        (name or "", column_of(cells or [None] * (len(rows) - has_header)))
        for name, cells in zip_longest(names, zip_longest(*rows[has_header:]))
    ]
    return typed_table(columns, source.reading, spells_dates=True)


def columns_of(records: Sequence[Any], unit: str, prefix: str = "") -> dict[str, pa.Array]:
    """A key that holds records gives a column for each of their keys, such as `address.city`."""
    if not set(map(type, records)) <= {dict}:
        odd = next(number for number, record in enumerate(records, 1) if type(record) is not dict)
        raise CodedError("INVALID_FILE", f"Each {unit} must be a JSON object, but {unit} {odd} is not.")
    keys = dict.fromkeys(chain.from_iterable(records))
    check_table_size(len(records), len(keys))
    columns: dict[str, pa.Array] = {}
    for key in keys:
        values = [record.get(key) for record in records]
        if set(map(type, values)) - {type(None)} != {dict}:
            columns[prefix + key] = column_of(values)
            continue
        for name, column in columns_of([value or {} for value in values], unit, f"{prefix}{key}.").items():
            bare = name.removeprefix(f"{key}.") if key in _WRAPPERS and not prefix else name
            columns[name if bare in keys or bare in columns else bare] = column
        check_table_size(len(records), len(columns))
    return columns
