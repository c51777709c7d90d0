"""Rows of text cells, from which columns are drawn without a Python object for each row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes, Indices, Integers, Mask, Out
from graph_kernels.errors import CodedError
from graph_kernels.formats.interning import Interner
from graph_kernels.formats.limits import MAX_CELLS, check_limit, check_table_size
from graph_kernels.formats.options import Reading
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.splitting import QUOTE, count_breaks, split
from graph_kernels.formats.text import Text
from graph_kernels.jit import kernel

SAMPLE_ROWS = 200
SAMPLE_CELL_BYTES = 200


@kernel()
def _pick(firsts: Indices, widths: Indices, columns: Integers, empty: int, cells: Out[Indices]) -> None:
    for place, column in enumerate(columns):
        picked = cells[place :: len(columns)]
        for row in range(len(firsts)):
            picked[row] = firsts[row] + column if column < widths[row] else empty


@kernel()
def _gather(data: Bytes, starts: Indices, ends: Indices, cells: Indices, offsets: Out[Integers]) -> Bytes:
    offsets[0] = 0
    for item, cell in enumerate(cells):
        offsets[item + 1] = offsets[item] + ends[cell] - starts[cell]
    gathered = np.empty(offsets[-1], np.uint8)
    written = np.uint64(0)
    for cell in cells:
        for position in range(np.uint64(starts[cell]), np.uint64(ends[cell])):
            gathered[written] = data[position]
            written += np.uint64(1)
    return gathered


class UnclosedQuotation(CodedError):
    position: int


class SkippableRows(ABC):
    # What a message calls a row.
    unit = "Line"
    # Where the rows lie, if they are too many for memory.
    scratch: Scratch | None = None

    @abstractmethod
    def __getitem__(self, kept: Mask) -> Self: ...

    @abstractmethod
    def line(self, row: int) -> int: ...

    def without(self, unwanted: Mask, reason: str, reading: Reading) -> Self:
        if not unwanted.any():
            return self
        reading.skip(reason, int(unwanted.sum()), self.line(int(unwanted.argmax())))
        return self[~unwanted]


@dataclass(frozen=True, eq=False)
class Rows(SkippableRows):
    """Row r has `widths[r]` cells, from cell `firsts[r]` on. The last of all cells is an empty spare."""

    text: Text
    starts: Indices
    ends: Indices
    firsts: Indices
    widths: Indices

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, kept: slice | Mask) -> Self:
        return replace(self, firsts=self.firsts[kept], widths=self.widths[kept])

    def line(self, row: int) -> int:
        return self.text.line_of(int(self.starts[self.firsts[row]]))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows, with long cells cut short."""
        data, rows = self.text.data.data, []
        for first, width in zip(
            *(part[:SAMPLE_ROWS].tolist() for part in (self.firsts, self.widths)), strict=True
        ):
            spans = zip(
                *(part[first : first + width].tolist() for part in (self.starts, self.ends)), strict=True
            )
            rows.append([str(data[start:end][:SAMPLE_CELL_BYTES], "utf-8", "ignore") for start, end in spans])
        return rows

    def strings(self, column: int) -> pa.Array:
        offsets = np.empty(len(self) + 1, np.int64)
        return _as_arrow(
            _gather(self.text.data, self.starts, self.ends, self.cells(column), offsets), offsets
        )

    def is_filled(self, column: int) -> Mask:
        cells = self.cells(column)
        return self.ends[cells] > self.starts[cells]

    def is_left_off(self, column: int) -> Mask:
        return self.widths <= column

    def opens_with(self, column: int, marks: bytes) -> Mask:
        """Which rows have one of `marks` at the start of this column, not counting quoted cells."""
        data, starts = self.text.data, self.starts[self.cells(column)]
        opens = np.isin(data[starts], list(marks))
        opens[opens] = data[starts[opens] - np.int64(1)] != QUOTE
        return opens

    def encode(self, *columns: int) -> tuple[pa.Array, Indices]:
        """The distinct texts of these columns, and each row's indices into them."""
        interner = Interner()
        codes = interner.number(self.text.data, self.starts, self.ends, self.cells(*columns))
        return interner.distinct(), codes.reshape(-1, len(columns))

    def cells(self, *columns: int) -> Indices:
        cells = np.empty(len(self) * len(columns), np.uint32)
        _pick(self.firsts, self.widths, np.array(columns), len(self.starts) - 1, cells)
        return cells


def _as_arrow(characters: Bytes, offsets: Integers) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(characters))


def split_rows(text: Text, delimiter: str, allow_comments: bool, reading: Reading) -> Rows:
    """Rewrites quoted cells in place, so a text can be split only once."""
    capacity = count_breaks(text.data, text.start, text.stop, ord(delimiter)) + 1
    check_limit(capacity, MAX_CELLS, "delimiters and line ends")
    starts, ends, firsts = (np.empty(capacity, np.uint32) for _ in range(3))
    count, comments, first_comment, unclosed = split(
        text.data, text.start, text.stop, ord(delimiter), allow_comments, starts, ends, firsts
    )
    if unclosed >= 0:
        message = (
            f"A quotation mark on line {text.line_of(unclosed)} is never closed, or the file is cut short. "
            'Close it, and write a quotation mark inside a quoted cell as "".'
        )
        error = UnclosedQuotation("INVALID_FILE", message)
        error.position = unclosed
        raise error
    if comments:
        reading.skip("comment", comments, text.line_of(first_comment))
    spare = int(firsts[count])
    starts[spare] = ends[spare] = text.stop
    widths = np.diff(firsts[: count + 1])
    check_table_size(count, int(widths.max(initial=0)))
    return Rows(text, starts[: spare + 1], ends[: spare + 1], firsts[:count], widths)
