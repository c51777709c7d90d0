"""Rows at the top and the foot of a table that are no data: rules, units, totals and counts of rows."""

import math
import re
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from graph_kernels.formats.numbers import BadCell, parse_reals
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.vocabulary import MISSING, is_number

_RULE = re.compile(r"[-=]{2,}[-=+ ]*")
# What psql and sqlcmd end with, and the end-of-file mark of old Windows programs.
_FOOTER = re.compile(r"\(\d+ rows?( affected)?\)|\x1a")
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計|итого) ?:?", re.IGNORECASE
)
_LONGEST_UNIT = 12


def without_margins(
    rows: Rows, has_header: bool, delimiter: str, options: ReadOptions, reading: Reading
) -> Rows:
    """`rows` are those under the header."""

    def without(row: int, reason: str) -> Rows:
        return rows.without(np.arange(len(rows)) == row, reason, reading)

    if has_header and len(rows) > 1 and all(map(_RULE.fullmatch, rows.sample[0])):
        rows = without(0, "rule under the header")
    if has_header and len(rows) > 1 and _are_units(rows.sample[0], rows.sample[1:]):
        rows = without(0, "units under the header")
    if len(rows) > 1 and _FOOTER.fullmatch("\t".join(rows[-1:].sample[0]).rstrip("\t")):
        rows = without(len(rows) - 1, "footer")
    if len(rows) > 1 and _ends_with_totals(rows, delimiter, options):
        rows = without(len(rows) - 1, "totals")
    return rows


def _are_units(first: list[str], below: list[list[str]]) -> bool:
    """Short words that stand only over columns of numbers, in a row that lacks what all the others have."""
    named = [column for column, cell in enumerate(first) if cell]
    # A dash is what stands for no unit.
    units = [first[at] for at in named if first[at] != "-"]
    if any(is_number(unit) or unit.lower() in MISSING or unit[_LONGEST_UNIT:] for unit in units):
        return False
    columns = [[row[at] if at < len(row) else "" for row in below] for at in range(len(below[0]))]
    lacks_a_value = any(all(cells) for at, cells in enumerate(columns) if at not in named)
    return lacks_a_value and all(at < len(columns) and _are_numbers(columns[at]) for at in named)


def _are_numbers(cells: list[str]) -> bool:
    return any(cells) and all(is_number(cell) or cell.lower() in MISSING for cell in cells)


def _ends_with_totals(rows: Rows, delimiter: str, options: ReadOptions) -> bool:
    """Total is also a company, so the row must hold nothing but numbers, of which one is its column's sum."""
    (_, label), *others = [(column, cell) for column, cell in enumerate(rows[-1:].sample[0]) if cell]
    if not _TOTAL.fullmatch(label) or not all(is_number(cell) for _, cell in others):
        return False
    for column, _ in others:
        with suppress(BadCell):
            numbers = parse_reals(rows.strings(column), options.decimal, delimiter)
            total = numbers[-1].as_py()
            # A sheet shows its sum rounded.
            if math.isclose(pc.sum(numbers).as_py() - total, total, rel_tol=1e-6, abs_tol=0.01):
                return True
    return False
