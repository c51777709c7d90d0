"""The header and the rows of a table that is no edge list: any text may be a value, and a header is usual."""

import re
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow.compute as pc

from graph_kernels.formats.header import are_alike, header_question
from graph_kernels.formats.layout import MAX_TITLE_ROWS, filled, usual_width, without_marked_comments
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.vocabulary import MISSING, is_header_word, is_quantity

Row = list[str]

_COMMENT = r"^([#%]+|//)( |$)|^```"
_MAX_FOOTER_ROWS = 5


def take_plain_header(rows: Rows, options: ReadOptions, reading: Reading) -> tuple[Row | None, Rows]:
    """`rows` still hold their comments, since only a line shorter than the header is taken for one."""
    if options.comments:
        rows = without_marked_comments(rows, options, reading)
    top = _first_row(rows)
    first, *below = rows.sample[top:]
    has_header = options.header
    if has_header is None and (has_header := _judge(first, below)) is None:
        raise header_question(rows[top:])
    # A header with too few names, which the check of widths then reports.
    if top and options.header is None and not has_header and _may_be_header(rows.sample[top - 1]):
        top, first, has_header = top - 1, rows.sample[top - 1], True
    if top:
        reading.skip("title above the table", top, rows.line(0))
    rows = rows[top + has_header :]
    if options.comments is None and len(rows):
        rows = _without_comments(rows, filled(first), reading)
    return (first if has_header else None), _without_footnotes(rows, reading)


def _first_row(rows: Rows) -> int:
    width, sample = usual_width(rows), rows.sample
    for index, row in enumerate(sample[:MAX_TITLE_ROWS]):
        # pandas leaves the name of its index empty.
        is_full = len(row) >= width and (filled(row) > 1 or bool(row[-1]))
        is_single = all(filled(other) < 2 for other in sample) and not re.match(_COMMENT, row[0])
        if (is_full or is_single) and not _stands_over_header(row, sample[index + 1 :]):
            return index
    return 0


def _stands_over_header(row: Row, below: list[Row]) -> bool:
    """A comment, a line such as `Exported,2024-01-01`, or names for groups of columns."""
    if not below or not _may_be_header(below[0]):
        return False
    labels = _labels_over_quantities(below[0], below[1:])
    has_words = any(map(is_header_word, below[0]))
    if re.match(_COMMENT, row[0]):
        return labels > 0 or (has_words and not any(map(is_header_word, row)))
    is_lesser = filled(row) < filled(below[0]) or any(map(is_quantity, row)) or row[0].endswith(":")
    return is_lesser and (labels + has_words > 1 or (has_words and filled(below[0]) - filled(row) > 1))


def _may_be_header(row: Row) -> bool:
    return filled(row) > 1 and not any(map(is_quantity, row))


def _columns(first: Row, below: list[Row]) -> list[tuple[str, Row]]:
    """Each cell of `first` that has a value, with the values below it."""
    columns = zip_longest(*below, fillvalue="")
    pairs = [
        (name, [cell for cell in cells if cell.lower() not in MISSING])
        for name, cells in zip(first, columns, strict=False)
    ]
    return [(name, cells) for name, cells in pairs if cells and name.lower() not in MISSING]


def _labels_over_quantities(first: Row, below: list[Row]) -> int:
    return sum(
        not is_quantity(name) and all(map(is_quantity, cells)) for name, cells in _columns(first, below)
    )


def _judge(first: Row, below: list[Row]) -> bool | None:
    """It is a header unless some cell is just like those below it."""
    if _labels_over_quantities(first, below):
        return True
    columns = _columns(first, below)
    alike = [
        name
        for name, cells in columns
        if (is_quantity(name) and 2 * sum(map(is_quantity, cells)) > len(cells))
        or are_alike([(name, cells)])
        or all("@" in cell for cell in (name, *cells))
    ]
    if not alike or _are_periods(alike, columns):
        return bool(columns) or not all(map(is_quantity, filter(None, first)))
    # pandas numbers the columns when it knows no names.
    if first == [*map(str, range(len(first)))] and len(alike) < len(columns):
        return True
    return None if any(is_header_word(name) for name in first if name not in alike) else False


def _are_periods(names: Row, columns: list[tuple[str, Row]]) -> bool:
    """Years or dates in order, over columns of something else."""
    is_period = re.compile(r"(19|20)\d\d(-\d\d){0,2}").fullmatch
    cells = [cell for name, below in columns if name in names for cell in below]
    in_order = all(one < other for one, other in pairwise(names)) and all(map(is_period, names))
    return in_order and 2 * sum(1 for cell in cells if is_period(cell)) < len(cells) and len(names) > 1


def _without_comments(rows: Rows, width: int, reading: Reading) -> Rows:
    marked = rows.opens_with(0, b"#%/`") & ((rows.widths < width) | ~rows.is_filled(1))
    marked[marked] = np.asarray(pc.match_substring_regex(rows[marked].strings(0), _COMMENT))
    return rows.without(marked, "comment", reading)


def _without_footnotes(rows: Rows, reading: Reading) -> Rows:
    """Words by themselves, under a first column of numbers or codes."""
    last = rows[-_MAX_FOOTER_ROWS:].sample[::-1]
    count = next((at for at, row in enumerate(last) if filled(row) > 1 or " " not in row[0]), 0)
    body = rows.sample[: len(rows) - count]
    if count and all(filled(row) > 1 and re.fullmatch(r"\S*\d\S*", row[0]) for row in body[1:] or body):
        return rows.without(np.arange(len(rows)) >= len(rows) - count, "footer", reading)
    return rows
