"""A table: rows of cells under named columns, from delimited text or from typed columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dialect import detect_delimiter, leading_comments
from graph_kernels.formats.header import starts_with_header
from graph_kernels.formats.layout import header_in_comment, take_header, usual_width
from graph_kernels.formats.limits import check_table_size
from graph_kernels.formats.long_rows import LongTypedRows, rows_in
from graph_kernels.formats.margins import without_margins
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.plain_layout import take_plain_header
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.text import Text
from graph_kernels.formats.typed_rows import TypedRows
from graph_kernels.formats.vocabulary import MISSING


@dataclass(frozen=True)
class Table:
    rows: Rows | TypedRows
    # Distinct. A column that the file does not name is `column_N`.
    names: list[str]
    has_header: bool
    # Empty if the rows are typed.
    delimiter: str
    # Whether these are the edges of a graph file, where any attribute may be left off.
    lists_edges: bool = False

    @cached_property
    def samples(self) -> list[list[str]]:
        """The first values of each column, leaving out missing ones."""
        return [
            [
                row[column]
                for row in self.rows.sample
                if column < len(row) and row[column].lower() not in MISSING
            ]
            for column in range(len(self.names))
        ]

    def types_asked(self, options: ReadOptions) -> dict[int, ColumnType]:
        """`column_types` by index. It may also name columns of another table."""
        exact = options.column_types or {}
        folded = {name.strip().casefold(): kind for name, kind in exact.items()}
        kinds = (exact.get(name) or folded.get(name.casefold()) for name in self.names)
        return {column: kind for column, kind in enumerate(kinds) if kind}

    def find(self, column: int | str, argument: str) -> int:
        """The index of the column that an argument refers to."""
        wanted = str(column).strip()
        if isinstance(column, str):
            for names, name in ((self.names, wanted), ([*map(str.casefold, self.names)], wanted.casefold())):
                if name in names:
                    return names.index(name)
        if re.fullmatch("[0-9]{1,4}", wanted) and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        message = f"`{argument}` is {quoted(wanted)}, but the columns, counted from 1, are {self.describe()}."
        raise CodedError("INVALID_ARGUMENT", message)

    def describe(self) -> str:
        shown = [
            f"{position}: {quoted(name, 30)}" + (f" (such as {quoted(cells[0], 20)})" if cells else "")
            for position, name, cells in zip(range(1, 13), self.names, self.samples, strict=False)
        ]
        return ", ".join(shown) + (", …" if len(shown) < len(self.names) else "")

    def place(self, row: int, column: int) -> str:
        return f"{self.rows.unit} {self.rows.line(row)}, column {quoted(self.names[column], 40)}"


def typed_table(
    columns: list[tuple[str, pa.Array]],
    reading: Reading,
    *,
    unit: str = "Row",
    spells_dates: bool = False,
    scratch: Scratch | None = None,
) -> Table:
    if not columns:
        raise CodedError("INVALID_FILE", "There are no columns: the input is empty.")
    names, arrays = map(list, zip(*columns, strict=True))
    check_table_size(len(arrays[0]), len(arrays), scratch)
    reading.header = any(names) and not _are_numbered(names)
    rows = TypedRows(arrays, np.arange(1, len(arrays[0]) + 1), unit, spells_dates)
    if scratch:
        rows = LongTypedRows(arrays, scratch.keep(pa.array(rows.numbers)).to_numpy(), scratch=scratch)
    return Table(rows, _distinct(names if reading.header else [""] * len(names)), reading.header, "")


def read_table(
    text: Text,
    options: ReadOptions,
    reading: Reading,
    is_header: Callable[[Rows], bool] | None = starts_with_header,
    find_delimiter: Callable[[str], str] = detect_delimiter,
) -> Table:
    """Without `is_header`, the table is a plain one: neither edges nor nodes."""
    text = text.after_lines(options.skip_lines)
    delimiter: str | None = options.delimiter
    if excel_hint := re.match(r'"?sep=([,;\t|])"?[,;\t|]*[\r\n]', text.opening(64), re.IGNORECASE):
        text, delimiter = text.after_lines(1), delimiter or excel_hint[1]
    opening = text.opening()
    reading.delimiter = delimiter = delimiter or find_delimiter(opening)
    has_comments = bool(is_header or delimiter == " ") if options.comments is None else options.comments
    rows = rows_in(text, delimiter, has_comments, reading)
    if not len(rows):
        raise CodedError("INVALID_FILE", "There are no rows: the input is empty, or holds only comments.")
    if is_header:
        names, rows = take_header(rows, options, reading, is_header)
    else:
        names, rows = take_plain_header(rows, options, reading)
    if names is None and options.header is None:
        names = header_in_comment(leading_comments(opening), delimiter, rows)
    reading.header = names is not None
    rows = without_margins(rows, reading.header, delimiter, options, reading)
    if names and _are_numbered(names):
        names = None
    # Without a header, the third column may be left out of any number of rows.
    width = len(names) if names else max(usual_width(rows), min(3, int(rows.widths.max(initial=0))))
    if delimiter != " " and not names:
        width = max(width, sorted(map(len, rows.sample))[len(rows.sample) * 3 // 4])
    _check_widths(rows, width, delimiter)
    return Table(rows, _distinct(names or [""] * width), names is not None, delimiter)


def _are_numbered(names: list[str]) -> bool:
    """pandas numbers the columns when it knows no names."""
    return names == [*map(str, range(len(names)))]


def _check_widths(rows: Rows, width: int, delimiter: str) -> None:
    if not len(rows) or rows.widths.max() <= width:
        return
    row = int(np.argmax(rows.widths > width))
    message = (
        f"Line {rows.line(row)}, {quoted(delimiter.join(rows[row:].sample[0]))}, has {rows.widths[row]} "
        f"cells where the table has {width} columns. Put double quotes around a cell that holds "
        f"{delimiter!r}, or pass another `delimiter`."
    )
    raise CodedError("INVALID_FILE", message)


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, written in enumerate(names, 1):
        name = written.strip() or f"column_{position}"
        while name in distinct:
            name += f"_{position}"
        distinct[name] = None
    return list(distinct)
