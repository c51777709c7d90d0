"""Edge tables that read cleanly, yet may not mean what they were read as."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.endpoints import is_text
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.roles import Roles
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import endpoint_pairs, names_type, words

_COMPARED_NAMES = 10_000
# Such as capital_of, hasPart, isa and /film/genre.
_RELATION = re.compile(
    r"\w+[_ ](of|in|to|by|with|for|at|on|from)|(is|has|was)[_ A-Z]\w+|isa|(/\w+){2,}.*|_[a-z_]+"
)


def note_alike_names(names: pa.Array, reading: Reading) -> None:
    """Names that were probably meant as one, and ids whose digits a spreadsheet has rounded away."""
    names = names[:_COMPARED_NAMES]
    folded = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(names, "NFKC")))
    codes = pc.replace_substring(folded, "\u2019", "'").dictionary_encode().indices.to_numpy()
    if len(repeats := np.flatnonzero(codes != np.arange(len(codes)))):
        one, other = (quoted(names[int(at)].as_py(), 40) for at in (codes[repeats[0]], repeats[0]))
        reading.note(f"Names stay as written, so {one} and {other} are two nodes, though they look alike.")
    if len(rounded := names.filter(pc.match_substring_regex(names, r"^\d[.,]\d+E\+\d\d$"))):
        reading.note(f"A spreadsheet seems to have rounded ids such as {quoted(rounded[0].as_py())}.")


def check_for_lost_column(table: Table, roles: Roles, options: ReadOptions) -> None:
    """Triples that lack one of their ends look like a list of edges, to or from the relations."""
    if len(table.names) != 2 or (options.source_column and options.target_column):
        return
    if options.format == "triples":
        raise CodedError("INVALID_FILE", f"Triples need three columns, but there are {table.describe()}.")
    if options.format == "edgelist" or not {*table.samples[0]}.isdisjoint(table.samples[1]):
        return
    for name, cells in zip(table.names, map(set, table.samples), strict=True):
        relations = {*filter(_RELATION.fullmatch, cells)}
        is_named = names_type(name) and words(name) not in (["type"], ["r"])
        if is_named or (not table.has_header and 4 * len(relations) > len(cells)):
            example = quoted(min(relations or cells, default=""))
            message = (
                f"Column {quoted(name)} seems to hold relations, such as {example}, so these may be triples "
                "with a column missing. If it does hold nodes, pass "
                f"`source_column`={roles.source + 1} and `target_column`={roles.target + 1}."
            )
            raise CodedError("AMBIGUOUS_FILE", message)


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
