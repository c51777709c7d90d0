"""Finds the table in a delimited text: below any title, without comments, with or without a header."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dialect import detect_delimiter, leading_comments
from graph_kernels.formats.header import starts_with_header
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.rows import Rows, split_rows
from graph_kernels.formats.text import Text
from graph_kernels.formats.vocabulary import MISSING, endpoint_pairs, is_number

_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class Table:
    rows: Rows
    # Distinct. A column that the file does not name is `column_N`.
    names: list[str]
    has_header: bool
    delimiter: str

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
        asked = {name.strip().casefold(): kind for name, kind in (options.column_types or {}).items()}
        names = enumerate(map(str.casefold, self.names))
        return {column: asked[name] for column, name in names if name in asked}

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
        return f"Line {self.rows.line(row)}, column {quoted(self.names[column], 40)}"


def read_table(
    text: Text, options: ReadOptions, reading: Reading, is_header: Callable[[Rows], bool] = starts_with_header
) -> Table:
    text = text.after_lines(options.skip_lines)
    delimiter: str | None = options.delimiter
    if excel_hint := re.match(r'"?sep=([,;\t|])"?[,;\t|]*[\r\n]', text.opening(64), re.IGNORECASE):
        text, delimiter = text.after_lines(1), delimiter or excel_hint[1]
    opening = text.opening()
    reading.delimiter = delimiter = delimiter or detect_delimiter(opening)
    rows = split_rows(text, delimiter, options.comments is not False, reading)
    if not len(rows):
        raise CodedError("INVALID_FILE", "There are no rows: the input is empty, or holds only comments.")
    names, rows = _take_header(rows, options, reading, is_header)
    if names is None and options.header is None:
        names = _header_in_comment(leading_comments(opening), delimiter, rows)
    reading.header = names is not None
    # Without a header, the third column may be left out of any number of rows.
    width = len(names) if names else max(_usual_width(rows), min(3, int(rows.widths.max(initial=0))))
    if delimiter != " " and not names:
        width = max(width, sorted(map(len, rows.sample))[len(rows.sample) * 3 // 4])
    _check_widths(rows, width, delimiter)
    return Table(rows, _distinct(names or [""] * width), names is not None, delimiter)


def _take_header(
    rows: Rows, options: ReadOptions, reading: Reading, is_header: Callable[[Rows], bool]
) -> tuple[list[str] | None, Rows]:
    rows = _without_marked_comments(rows, options, reading)
    top = _first_full_row(rows, options, reading.delimiter == " ")
    named = _is_named_by_arguments(rows.sample[top], options)
    has_header = (named or is_header(rows[top:])) if options.header is None else options.header
    if not has_header:
        top = next(
            row for row in range(top + 1) if row == top or _may_be_data(rows.sample[row], rows.sample[top])
        )
    elif (
        top
        and _filled(rows.sample[top - 1]) >= _filled(rows.sample[top])
        and rows.line(top) == rows.line(top - 1) + 1
    ):
        message = (
            f"Line {rows.line(top)} looks like the header, but a full row stands above it. "
            f"Pass `skip_lines`={rows.line(top) - 1}, or `header`=false if both are data."
        )
        raise CodedError("AMBIGUOUS_FILE", message)
    if top:
        reading.skip("title above the table", top, rows.line(0))
    return (rows.sample[top], rows[top + 1 :]) if has_header else (None, rows[top:])


def _first_full_row(rows: Rows, options: ReadOptions, by_blanks: bool) -> int:
    width = _usual_width(rows)
    top_rows = rows.sample[:_MAX_TITLE_ROWS]
    # Split by blanks, a title has as many cells as words.
    titles = {
        index
        for index, row in enumerate(top_rows)
        if by_blanks and len(row) > max(width, 3) and not is_number(row[-1])
    }
    candidates = [(index, row) for index, row in enumerate(top_rows) if index not in titles]
    for index, row in candidates if options.header is not False else []:
        if _is_named_by_arguments(row, options) or (len(row) >= width and endpoint_pairs(row, couples=False)):
            return index
        if index == 0 and endpoint_pairs(row, couples=False) and len(row) == _filled(row):
            return index
    return next(
        (index for index, row in candidates if len(row) >= width and _filled(row) >= min(2, width)), 0
    )


def _may_be_data(row: list[str], full_row: list[str]) -> bool:
    return _filled(row) > 1 and not (
        len(row) > len(full_row) and all(map(is_number, full_row)) and not any(map(is_number, row))
    )


def _is_named_by_arguments(row: list[str], options: ReadOptions) -> bool:
    columns = (options.source_column, options.target_column, options.weight_column, options.type_column)
    wanted = {name.strip().casefold() for name in columns if isinstance(name, str) and not name.isdigit()}
    return bool(wanted) and wanted <= {cell.casefold() for cell in row}


def _without_marked_comments(rows: Rows, options: ReadOptions, reading: Reading) -> Rows:
    """Settles lines such as `#python,#ai`, which may be comments or hold names."""
    if options.comments is False or not rows.text.holds_any(b"#%", int(rows.starts[0])):
        return rows
    marked = rows.opens_with(0, b"#%")
    if not options.comments:
        if marked.all() or (reading.delimiter != " " and rows[marked].opens_with(1, b"#%").any()):
            return rows
        width = _usual_width(rows[~marked])
        if rows[~marked].opens_with(1, b"#%").any() or rows[marked].opens_with(1, b"#%").any():
            marked &= (rows.widths < 2) | (rows.widths > max(width, 3))
        for index, row in enumerate(rows.sample[:_MAX_TITLE_ROWS]):
            marked[index] &= not (len(row) == width and endpoint_pairs(row, couples=False))
        if (doubtful := marked & (rows.widths == width)).any():
            row = int(doubtful.argmax())
            message = (
                f"Line {rows.line(row)} starts with {quoted(rows[row:].sample[0][0])}, which could be a name "
                "or a comment. Put a space after the mark for a comment, or quote the name; for a file, "
                "`comments` settles it."
            )
            raise CodedError("AMBIGUOUS_FILE", message)
    if marked.all():
        raise CodedError("INVALID_FILE", "Every line is a comment. If they are data, pass `comments`=false.")
    return rows.without(marked, "comment", reading)


def _header_in_comment(comments: list[str], delimiter: str, rows: Rows) -> list[str] | None:
    """SNAP and numpy.savetxt write the header as the last comment."""
    last = comments[-1].lstrip("#%/ \t") if comments else ""
    names = [name.strip() for name in last.split(delimiter if delimiter in last.replace(" ", "") else None)]
    fits = len(names) == max(map(len, rows.sample))
    return names if fits and endpoint_pairs(names, couples=False) else None


def _usual_width(rows: Rows) -> int:
    counts = Counter(len(row) for row in rows.sample)
    return max(counts, key=lambda width: (width > 1, counts[width], width), default=0)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _check_widths(rows: Rows, width: int, delimiter: str) -> None:
    if not len(rows) or rows.widths.max() <= width:
        return
    row = int(np.argmax(rows.widths > width))
    message = (
        f"Line {rows.line(row)}, {quoted(delimiter.join(rows[row:].sample[0]))}, has {rows.widths[row]} cells "
        f"where the table has {width} columns. Put double quotes around a cell that holds the delimiter "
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
