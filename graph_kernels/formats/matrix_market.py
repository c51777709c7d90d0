"""Matrix Market: entry (i, j) is an edge from node i to node j. Nodes are named by their numbers."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Floats, Integers
from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.directions import add_mirrors
from graph_kernels.formats.limits import MAX_UNNAMED_NODES, check_limit
from graph_kernels.formats.long_rows import rows_in
from graph_kernels.formats.numbers import BadCell, parse_reals
from graph_kernels.formats.options import Reading
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.source import Source
from graph_kernels.graph.assembly import Parts

_BANNER = re.compile(
    r"\s*%+\s*matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|pattern)\s+"
    r"(general|symmetric|skew-symmetric)\b"
)


def read_matrix_market(source: Source) -> Parts:
    opening = source.text.opening(4096)
    if not (banner := _BANNER.match(opening.lower())):
        first_line = quoted(opening.strip().partition("\n")[0])
        message = (
            f"The first line, {first_line}, declares no real, integer or pattern matrix, as `%%MatrixMarket "
            "matrix coordinate real general` does. For a plain list of edges, pass `format`=edgelist."
        )
        raise CodedError("INVALID_FILE", message)
    layout, field, symmetry = banner.groups()
    rows = rows_in(source.text, " ", True, Reading(format=""))
    rows = rows[~rows.opens_with(0, b"%")]
    size = rows.sample[0] if len(rows) else []
    if len(size) != (3 if layout == "coordinate" else 2) or not all(
        re.fullmatch("[0-9]{1,18}", n) for n in size
    ):
        raise CodedError("INVALID_FILE", "The line that gives the matrix's size is missing or damaged.")
    height, width = int(size[0]), int(size[1])
    check_limit(max(height, width), MAX_UNNAMED_NODES, "rows or columns in a matrix")
    if height != width and symmetry != "general":
        raise CodedError(
            "INVALID_FILE", f"A {symmetry} matrix must be square, but this is {height} by {width}."
        )

    if layout == "coordinate":
        sources, targets, weights = _entries(rows[1:], height, width, int(size[2]), field, source)
    else:
        sources, targets, weights = _dense(rows[1:], height, width, symmetry, source)
    names = _numbered(height, "")
    if height != width:
        names, targets = (
            pa.concat_arrays([_numbered(height, "row:"), _numbered(width, "column:")]),
            targets + height,
        )
        source.reading.note("The matrix is not square, so its nodes are named row:N and column:N.")
    parts = Parts(names, sources, targets, weights, symmetry != "symmetric", names_are_distinct=True)
    source.reading.weight_column = None if weights is None else "value"
    # One triangle stands for both, unless the file breaks the format's rule and lists both.
    is_one_triangle = (sources >= targets).all() or (sources <= targets).all()
    if symmetry == "skew-symmetric" or (
        symmetry == "symmetric" and source.options.directed and is_one_triangle
    ):
        add_mirrors(parts, np.ones(len(sources), bool))
        if symmetry == "skew-symmetric" and parts.weights is not None:
            parts.weights[len(sources) :] *= -1
    return parts


def _numbered(count: int, prefix: str) -> pa.Array:
    return pc.utf8_replace_slice(pa.array(np.arange(1, count + 1)).cast(pa.large_string()), 0, 0, prefix)


def _entries(
    rows: Rows, height: int, width: int, count: int, field: str, source: Source
) -> tuple[Integers, Integers, Floats | None]:
    # Public collections declare `pattern` over values, and `real` over none.
    has_values = rows.widths[0] > 2 if len(rows) else field != "pattern"
    _check_shape(rows, count, 2 + int(has_values))
    return (
        _indices(rows, 0, height),
        _indices(rows, 1, width),
        _values(rows, 2, source) if has_values else None,
    )


def _dense(
    rows: Rows, height: int, width: int, symmetry: str, source: Source
) -> tuple[Integers, Integers, Floats]:
    """Values run down the columns, and a zero is no edge."""
    below = int(symmetry == "skew-symmetric")
    _check_shape(
        rows, height * width if symmetry == "general" else (height - below) * (height - below + 1) // 2, 1
    )
    values = _values(rows, 0, source)
    is_general = symmetry == "general"
    targets, sources = (
        np.divmod(np.arange(len(rows)), height) if is_general else np.triu_indices(height, below)
    )
    return sources[values != 0], targets[values != 0], values[values != 0]


def _check_shape(rows: Rows, count: int, cells: int) -> None:
    if (odd := rows.widths != cells).any():
        raise CodedError("INVALID_FILE", f"Line {rows.line(int(odd.argmax()))} must have {cells} numbers.")
    if len(rows) != count:
        message = f"The size line promises {count:,} entries, but there are {len(rows):,}. Is the file whole?"
        raise CodedError("INVALID_FILE", message)


def _indices(rows: Rows, column: int, size: int) -> Integers:
    cells, numbers = rows.strings(column), None
    with suppress(pa.ArrowInvalid):
        numbers = cells.cast(pa.int64()).to_numpy()
    if numbers is None:
        numbers = (
            pc.if_else(pc.match_substring_regex(cells, r"^\d{1,18}$"), cells, "0").cast(pa.int64()).to_numpy()
        )
    if (outside := (numbers < 1) | (numbers > size)).any():
        row = int(outside.argmax())
        message = f"Line {rows.line(row)}: {quoted(cells[row].as_py())} is no index from 1 to {size:,}."
        raise CodedError("INVALID_FILE", message)
    return np.asarray(numbers - 1)


def _values(rows: Rows, column: int, source: Source) -> Floats:
    cells = rows.strings(column)
    try:
        values = parse_reals(cells, source.options.decimal, " ")
        if values.null_count:
            raise BadCell(cells, values.is_valid(), "is not a number")
    except BadCell as bad:
        raise CodedError("INVALID_WEIGHT", f"Line {rows.line(bad.row)}: the value {bad}.") from None
    return np.asarray(values)
