"""Converts a long column of text a block at a time, to what converting it whole would give."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.formats.dates import SHORT_YEAR
from graph_kernels.formats.numbers import PROBED_CELLS, BadCell, currency_of
from graph_kernels.formats.options import ColumnType, ReadOptions
from graph_kernels.formats.scratch import Scratch

Convert = Callable[[pa.Array, ReadOptions], pa.Array]

# An option that one cell can settle for its whole column, its choices, and the cells to which it matters.
_DAY_FIRST = ("day_first", (True, False), r"^\d\d?[-/.]")
_OPEN_QUESTIONS: dict[ColumnType, tuple[str, tuple[Any, Any], str]] = {
    "real": ("decimal", (".", ","), "[.,]"),
    "date": _DAY_FIRST,
    "timestamp": _DAY_FIRST,
}


def in_blocks(
    convert: Convert, cells: pa.Array, kind: ColumnType, options: ReadOptions, scratch: Scratch
) -> pa.Array:
    # The number of places, and the type of the items, depend on every cell.
    if kind in ("decimal", "list"):
        return scratch.keep(convert(cells, options))
    if kind == "real":
        convert = partial(_in_currency, currency_of(cells) or "", convert)
    return scratch.joined(
        _converted(convert, cells, _settled(convert, cells, kind, options, scratch), scratch)
    )


def _in_currency(sign: str, convert: Convert, block: pa.Array, options: ReadOptions) -> pa.Array:
    """First cells tell the currency, so each block is led by amounts in that of the column."""
    lead = pa.array([f"{sign}0"] * PROBED_CELLS, block.type)
    try:
        return convert(pa.concat_arrays([lead, block]), options)[len(lead) :]
    except BadCell as bad:
        bad.row -= len(lead)
        raise


def _converted(
    convert: Convert, cells: pa.Array, options: ReadOptions, scratch: Scratch
) -> Iterator[pa.Array]:
    doubt = None
    for number, block in enumerate(scratch.blocks(cells)):
        try:
            yield convert(block, options)
        except BadCell as bad:
            bad.row += number * scratch.block_rows
            if not bad.ambiguous:
                raise
            # A later cell may show that the column is of another type altogether.
            doubt = doubt or bad
    if doubt:
        raise doubt


def _settled(
    convert: Convert, cells: pa.Array, kind: ColumnType, options: ReadOptions, scratch: Scratch
) -> ReadOptions:
    if kind not in _OPEN_QUESTIONS:
        return options
    option, choices, pattern = _OPEN_QUESTIONS[kind]
    if getattr(options, option) is not None:
        return options
    readings = [options.model_copy(update={option: choice}) for choice in choices]
    for block in scratch.blocks(cells):
        telling = block.filter(pc.match_substring_regex(block, pattern))
        first, second = (_rows_that_fit(convert, telling, reading) for reading in readings)
        if min(first, second) < len(telling):
            # A year of two digits is read only if the caller gave the order.
            is_barred = kind != "real" and pc.match_substring_regex(cells, SHORT_YEAR).true_count
            return options if is_barred else readings[second > first]
    return options


def _rows_that_fit(convert: Convert, cells: pa.Array, options: ReadOptions) -> int:
    """Up to the first that does not."""
    try:
        return len(convert(cells, options))
    except BadCell as bad:
        return bad.row
