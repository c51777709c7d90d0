"""Splits UTF-8 text into rows of cells in one pass, without copying it.

Quoting is RFC 4180's. Unlike a CSV library, this also takes what edge lists hold: columns aligned by runs of
blanks, comments between rows, and rows of different lengths. Padding around a cell is not part of it.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from graph_kernels.arrays import Bytes, Indices, Out
from graph_kernels.formats.words import matches_at
from graph_kernels.jit import kernel, subroutine

TAB, LINE_FEED, RETURN, SPACE, QUOTE, HASH, PERCENT, SLASH, BACKTICK = b'\t\n\r "#%/`'


@subroutine
def _ends_line(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == RETURN)


@subroutine
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@subroutine
def _ends_cell(byte: int, delimiter: int) -> bool:
    return _ends_line(byte) | (byte == delimiter) | ((byte == TAB) & (delimiter == SPACE))


@subroutine
def _skip_padding(data: Bytes, position: int, delimiter: int) -> int:
    while data[position] == SPACE or (data[position] == TAB and delimiter != TAB):
        position += 1
    return position


@subroutine
def _cell_end(data: Bytes, position: int, delimiter: int) -> int:
    other = TAB if delimiter == SPACE else delimiter
    while True:
        found = matches_at(data, position, delimiter) | matches_at(data, position, other)
        found |= matches_at(data, position, LINE_FEED) | matches_at(data, position, RETURN)
        if found:
            return position + int(np.int64(trailing_zeros(found)))
        position += 64


@subroutine
def _starts_comment(data: Bytes, position: int) -> bool:
    """`# like this`, and a Markdown fence. `#this` may be a name, which is for the caller to judge."""
    mark, following = data[position], data[position + 1]
    if mark in (HASH, PERCENT):
        return bool((following == mark) | (following == SPACE) | _ends_line(following))
    if mark == SLASH:
        return bool(following == SLASH and data[position + 2] == SPACE)
    return bool(mark == BACKTICK and following == BACKTICK and data[position + 2] == BACKTICK)


@subroutine
def _closing_quote(data: Bytes, position: int, stop: int) -> tuple[int, bool]:
    """Where the quotation that opens at `position` closes, or -1, and whether it spans lines."""
    spans_lines = False
    position += 1
    while position < stop:
        if data[position] == QUOTE:
            if data[position + 1] != QUOTE:
                return position, spans_lines
            position += 1
        spans_lines |= _ends_line(data[position])
        position += 1
    return -1, spans_lines


@subroutine
def _undouble_quotes(data: Bytes, start: int, end: int) -> int:
    """Rewrites the cell in place and returns its new end."""
    written = read = start
    while read < end:
        byte = data[read]
        data[written] = byte
        written += 1
        read += 2 if byte == QUOTE else 1
    # A line end left behind would be counted twice in messages.
    for position in range(written, end):
        data[position] = SPACE
    return written


@kernel()
def count_breaks(data: Bytes, start: int, stop: int, delimiter: int) -> int:
    """An upper bound on the number of cells."""
    count = np.uint32(0)
    for byte in data[start:stop]:
        count = np.uint32(count + ((byte == np.uint8(delimiter)) | (byte <= np.uint8(RETURN))))
    return int(count)


@kernel()
def split(
    data: Out[Bytes],
    position: int,
    stop: int,
    delimiter: int,
    allow_comments: bool,
    starts: Out[Indices],
    ends: Out[Indices],
    firsts: Out[Indices],
) -> tuple[int, int, int, int]:
    """Cell c is `data[starts[c]:ends[c]]`, and row r has the cells from `firsts[r]` to `firsts[r + 1]`.

    The byte before `stop` must end a line. Rows without content, and empty cells after a row's second that
    nothing follows, are left out. Returns the number of rows, the number of comment lines, the position of
    the first of those, and the position of a quotation that is never closed or else -1.
    """
    rows = cells = comments = first_comment = 0
    firsts[0] = 0
    while position < stop:
        # Files joined end to end have a byte-order mark before each of their first lines.
        if data[position] == 0xEF and data[position + 1] == 0xBB and data[position + 2] == 0xBF:
            position += 3
        position = _skip_padding(data, position, delimiter)
        if allow_comments and _starts_comment(data, position):
            first_comment = first_comment if comments else position
            comments += 1
            position = _cell_end(data, position, LINE_FEED)
        first = filled = cells
        while not _ends_line(data[position]) or (cells == first + 1 and delimiter != SPACE):
            start = position
            end = -1
            if data[start] == QUOTE:
                closing, spans_lines = _closing_quote(data, start, stop)
                position = closing + 1 if delimiter == SPACE else _skip_padding(data, closing + 1, delimiter)
                if closing >= 0 and _ends_cell(data[position], delimiter):
                    start += 1
                    end = _undouble_quotes(data, start, closing)
                elif spans_lines:
                    return rows, comments, first_comment, start
            if end < 0:
                position = end = _cell_end(data, start, delimiter)
                while end > start and _is_blank(data[end - 1]):
                    end -= 1
            starts[cells] = start
            ends[cells] = end
            cells += 1
            if end > start:
                filled = cells
            if _ends_line(data[position]):
                break
            position = _skip_padding(data, position + 1, delimiter)
            if delimiter == SPACE and allow_comments and data[position] == HASH:  # noqa: SIM102
                if data[position + 1] == SPACE and cells > first + 1:
                    position = _cell_end(data, position, LINE_FEED)
        position += 1
        if filled > first:
            cells = max(filled, min(cells, first + 2))
            rows += 1
            firsts[rows] = cells
        else:
            cells = first
    return rows, comments, first_comment, -1
