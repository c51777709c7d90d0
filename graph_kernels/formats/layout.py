"""Where a table starts among the rows of a text: past titles and comments, with or without a header."""

from collections import Counter
from collections.abc import Callable

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.vocabulary import endpoint_pairs, is_header_word, is_number, is_quantity

MAX_TITLE_ROWS = 20


def take_header(
    rows: Rows, options: ReadOptions, reading: Reading, is_header: Callable[[Rows], bool]
) -> tuple[list[str] | None, Rows]:
    """The column names, if the table has a header, and its rows of data."""
    rows = without_marked_comments(rows, options, reading)
    top = _first_full_row(rows, options, reading.delimiter == " ")
    full_row = rows.sample[top]
    has_header = options.header
    if has_header is None:
        has_header = _is_named_by_arguments(full_row, options) or is_header(rows[top:])
    # A caller who says that there is a header does not mean a row of numbers further down.
    if has_header and not (options.header and top and any(map(is_quantity, full_row))):
        _ask_if_full_above(rows, top)
    elif shorter := [row for row in range(top) if not _is_title(rows.sample[row], full_row)]:
        # Edges without a weight, or a header with too few names.
        top = shorter[0]
        if options.header is None:
            has_header = all(map(is_header_word, rows.sample[top])) and is_header(rows[top:])
    if top:
        reading.skip("title above the table", top, rows.line(0))
    return (rows.sample[top], rows[top + 1 :]) if has_header else (None, rows[top:])


def _ask_if_full_above(rows: Rows, header: int) -> None:
    if not header or filled(rows.sample[header - 1]) != filled(rows.sample[header]):
        return
    line = rows.line(header)
    if line == rows.line(header - 1) + 1:
        message = (
            f"Line {line} looks like the header, but a full row stands above it. "
            f"Pass `skip_lines`={line - 1}, or `header`=false if both are data."
        )
        raise CodedError("AMBIGUOUS_FILE", message)


def _first_full_row(rows: Rows, options: ReadOptions, by_blanks: bool) -> int:
    width = usual_width(rows)
    top_rows = rows.sample[:MAX_TITLE_ROWS]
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
        if index == 0 and endpoint_pairs(row, couples=False) and len(row) == filled(row):
            return index
    return next((index for index, row in candidates if len(row) >= width and filled(row) >= min(2, width)), 0)


def _is_title(row: list[str], full_row: list[str]) -> bool:
    """One cell, or words above a table of numbers."""
    return filled(row) < 2 or (all(map(is_number, full_row)) and not is_number(row[0]))


def _is_named_by_arguments(row: list[str], options: ReadOptions) -> bool:
    columns = (options.source_column, options.target_column, options.weight_column, options.type_column)
    wanted = {name.strip().casefold() for name in columns if isinstance(name, str) and not name.isdigit()}
    return bool(wanted) and wanted <= {cell.casefold() for cell in row}


def without_marked_comments(rows: Rows, options: ReadOptions, reading: Reading) -> Rows:
    """Settles lines such as `#python,#ai`, which may be comments or hold names."""
    if options.comments is False or not rows.text.holds_any(b"#%", int(rows.starts[0])):
        return rows
    marked = rows.opens_with(0, b"#%")
    if not options.comments:
        # Hashtags stand in the second column too, or in every row.
        if marked.all() or rows.opens_with(1, b"#%").any():
            return rows
        width = usual_width(rows[~marked])
        for index, row in enumerate(rows.sample[:MAX_TITLE_ROWS]):
            marked[index] &= not (len(row) == width and endpoint_pairs(row, couples=False))
        if (doubtful := marked & (rows.widths == width)).any():
            first = int(doubtful.argmax())
            message = (
                f"Line {rows.line(first)} starts with {quoted(rows[first:].sample[0][0])}, which could be a "
                "name or a comment. Put a space after the mark for a comment, or quote the name; for a file, "
                "`comments` settles it."
            )
            raise CodedError("AMBIGUOUS_FILE", message)
    if marked.all():
        raise CodedError("INVALID_FILE", "Every line is a comment. If they are data, pass `comments`=false.")
    return rows.without(marked, "comment", reading)


def header_in_comment(comments: list[str], delimiter: str, rows: Rows) -> list[str] | None:
    """SNAP and numpy.savetxt write the header as the last comment."""
    last = comments[-1].lstrip("#%/ \t") if comments else ""
    names = [name.strip() for name in last.split(delimiter if delimiter in last.replace(" ", "") else None)]
    fits = len(names) == max(map(len, rows.sample))
    return names if fits and endpoint_pairs(names, couples=False) else None


def usual_width(rows: Rows) -> int:
    counts = Counter(len(row) for row in rows.sample)
    return max(counts, key=lambda width: (width > 1, counts[width], width), default=0)


def filled(row: list[str]) -> int:
    return sum(map(bool, row))
