"""Edge tables that read cleanly, yet may not mean what they were read as."""

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.endpoints import is_text
from graph_kernels.formats.options import Reading
from graph_kernels.formats.roles import Roles
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import endpoint_pairs


def note_float_ids(names: pa.Array, reading: Reading) -> None:
    """pandas writes 7 as 7.0 in a column with gaps."""
    whole = pc.utf8_slice_codeunits(names.filter(pc.ends_with(names, ".0")), 0, -2)
    if len(whole) and len(twins := names.filter(pc.is_in(names, whole))):
        name = twins[0].as_py()
        reading.note(f"Names stay as written, so {quoted(name)} and {quoted(name + '.0')} are two nodes.")


def note_shared_numbers(table: Table, roles: Roles, reading: Reading) -> None:
    """`userId` 1 and `movieId` 1 are seldom meant to be one node."""
    ends = [table.names[roles.source], table.names[roles.target]]
    if (
        table.has_header
        and not endpoint_pairs(ends)
        and not (is_text(table, roles.source) or is_text(table, roles.target))
    ):
        reading.note(
            f"A number that stands in both {quoted(ends[0], 40)} and {quoted(ends[1], 40)} is one node. "
            "If they number different things, give each column's ids a prefix."
        )


def ask_about_count_line(table: Table) -> None:
    """Many lists of numbered nodes open with `nodes edges`, which looks just like an edge."""
    first, *body = table.rows.sample
    cells = first + [cell for row in body for cell in row[:2]]
    if first[-1] != str(len(table.rows) - 1) or len(body) < 3 or not all(cell.isdecimal() for cell in cells):
        return
    if len({*first[:-1]}) == 1 and max(map(int, cells[len(first) :])) <= int(first[0]):
        message = (
            f"Line {table.rows.line(0)}, {quoted(' '.join(first))}, could be an edge or a count of nodes "
            f"and edges. Pass `skip_lines`={table.rows.line(0)} to skip it, or `header`=false to keep it."
        )
        raise CodedError("AMBIGUOUS_FILE", message)
