"""The rows of a long file, kept on disk and worked on a block at a time.

They answer as `Rows` and `TypedRows` do, so every rule for reading a table is the same at any length.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Bytes, Indices, Integers, Mask
from graph_kernels.formats.interning import Interner
from graph_kernels.formats.limits import MAX_CELLS, MAX_FILE_BYTES, check_limit, raised
from graph_kernels.formats.options import Reading
from graph_kernels.formats.rows import SAMPLE_ROWS, Rows, UnclosedQuotation, split_rows
from graph_kernels.formats.scratch import Scratch, text_buffers
from graph_kernels.formats.splitting import LINE_FEED
from graph_kernels.formats.text import Text, count_lines, padded
from graph_kernels.formats.typed_rows import TypedRows
from graph_kernels.formats.words import PADDING
from graph_kernels.graph.container import MAX_ELEMENTS

_LONGEST_ROW_BYTES = 1 << 27

# What `Interner.number` takes: bytes, the spans of cells in them, and the cells to number.
Cells = tuple[Bytes, Indices, Indices, Indices]


@dataclass(frozen=True, eq=False, kw_only=True)
class LongRows(Rows):
    """The arrays of all the pieces end to end. Positions and cells count from the start of their piece."""

    scratch: Scratch
    # Without their rows: piece p has those from `bounds[p]` to `bounds[p + 1]`.
    pieces: list[Rows]
    bounds: Integers

    def __getitem__(self, kept: slice | Mask) -> Self:
        if isinstance(kept, slice):
            start, stop, _ = kept.indices(len(self))
            return replace(super().__getitem__(kept), bounds=np.clip(self.bounds, start, stop) - start)
        spans = [slice(*span) for span in pairwise(self.bounds)]
        firsts, widths = (
            self.scratch.spooled((array[span][kept[span]] for span in spans), np.uint32)
            for array in (self.firsts, self.widths)
        )
        bounds = np.cumsum([0, *(np.count_nonzero(kept[span]) for span in spans)])
        return replace(self, firsts=firsts, widths=widths, bounds=bounds)

    def line(self, row: int) -> int:
        return next(rows for rows in self[row:]._blocks() if len(rows)).line(0)

    @cached_property
    def sample(self) -> list[list[str]]:
        return list(islice(chain.from_iterable(rows.sample for rows in self._blocks()), SAMPLE_ROWS))

    def strings(self, column: int) -> pa.Array:
        return self.scratch.joined(rows.strings(column) for rows in self._blocks())

    def is_filled(self, column: int) -> Mask:
        return np.concatenate([rows.is_filled(column) for rows in self._blocks()])

    def opens_with(self, column: int, marks: bytes) -> Mask:
        return np.concatenate([rows.opens_with(column, marks) for rows in self._blocks()])

    def encode(self, *columns: int) -> tuple[pa.Array, Indices]:
        blocks = ((rows.text.data, rows.starts, rows.ends, rows.cells(*columns)) for rows in self._blocks())
        return _encode(blocks, len(self), len(columns), self.scratch)

    def _blocks(self) -> Iterator[Rows]:
        for piece, (start, stop) in zip(self.pieces, pairwise(self.bounds), strict=True):
            yield replace(piece, firsts=self.firsts[start:stop], widths=self.widths[start:stop])


@dataclass(frozen=True, eq=False, kw_only=True)
class LongTypedRows(TypedRows):
    scratch: Scratch

    def __getitem__(self, kept: Mask) -> Self:
        def filtered(column: pa.Array) -> pa.Array:
            pairs = zip(self.scratch.blocks(column), self.scratch.blocks(kept), strict=True)
            return self.scratch.joined(block.filter(wanted) for block, wanted in pairs)

        numbers = filtered(pa.array(self.numbers)).to_numpy()
        return replace(self, columns=[*map(filtered, self.columns)], numbers=numbers)

    def strings(self, column: int) -> pa.Array:
        return self.scratch.joined(self._texts(TypedRows.strings, column))

    def is_filled(self, column: int) -> Mask:
        return np.concatenate(
            [np.diff(text_buffers(block)[0]) > 0 for block in self._texts(TypedRows.names, column)]
        )

    def encode(self, *columns: int) -> tuple[pa.Array, Indices]:
        blocks = zip(*(self._texts(TypedRows.names, column) for column in columns), strict=True)
        return _encode(map(_as_cells, blocks), len(self), len(columns), self.scratch)

    def _texts(self, spell: Callable[[TypedRows, int], pa.Array], column: int) -> Iterator[pa.Array]:
        # Whether reals are written as whole numbers depends on all of them.
        if pa.types.is_floating(self.columns[column].type):
            return self.scratch.blocks(self.scratch.keep(spell(self, column)))
        blocks = self.scratch.blocks(self.columns[column])
        return (spell(TypedRows([block], self.numbers[: len(block)]), 0) for block in blocks)


def _as_cells(columns: tuple[pa.Array, ...]) -> Cells:
    bounds, characters = text_buffers(pa.concat_arrays(columns))
    check_limit(len(characters), MAX_FILE_BYTES, "bytes in the names of a block of rows")
    spans = bounds.astype(np.uint32)
    by_row = np.arange(len(spans) - 1, dtype=np.uint32).reshape(len(columns), -1).T.ravel()
    return padded(characters), spans[:-1], spans[1:], by_row


def _encode(blocks: Iterable[Cells], rows: int, columns: int, scratch: Scratch) -> tuple[pa.Array, Indices]:
    interner, done = Interner(scratch), 0
    # Column by column, so that a graph can take each as it is.
    codes = scratch.zeros((columns, rows), np.uint32).T
    for block in blocks:
        numbered = interner.number(*block).reshape(-1, columns)
        codes[done : done + len(numbered)] = numbered
        done += len(numbered)
    return interner.distinct(), codes


def rows_in(text: Text, delimiter: str, allow_comments: bool, reading: Reading) -> Rows:
    """`split_rows`, for a text of either kind."""
    if (scratch := text.scratch) is None:
        return split_rows(text, delimiter, allow_comments, reading)
    spools, found = [scratch.spool() for _ in range(5)], Reading(format="")
    # For each piece, what came before it: bytes, cells, rows and lines.
    marks = [(0, 0, 0, count_lines(text.data, text.start))]
    for rows, lines in _pieces(
        text, marks[0][3], lambda piece: split_rows(piece, delimiter, allow_comments, found)
    ):
        arrays = (rows.text.data, rows.starts, rows.ends, rows.firsts, rows.widths)
        for spool, array in zip(spools, arrays, strict=True):
            spool.add(array)
        size, cells, count, _ = marks[-1]
        marks.append((size + len(rows.text.data), cells + len(rows.starts), count + len(rows), lines))
        check_limit(marks[-1][1], raised(MAX_CELLS, scratch), "cells")
        check_limit(marks[-1][2], MAX_ELEMENTS, "rows")
    if comments := found.skipped:
        reading.skip("comment", sum(skipped.count for skipped in comments), comments[0].first_line)
    data = spools[0].mapped()
    starts, ends, firsts, widths = (spool.mapped(np.uint32) for spool in spools[1:])
    pieces = [
        Rows(
            Text(data[begin:end], 0, end - begin - PADDING, lines_before=lines),
            starts[first:last],
            ends[first:last],
            firsts[:0],
            widths[:0],
        )
        for (begin, first, _, lines), (end, last, _, _) in pairwise(marks)
    ]
    bounds = np.array([count for _, _, count, _ in marks])
    whole = Text(data, 0, len(data))
    return LongRows(whole, starts, ends, firsts, widths, scratch=scratch, pieces=pieces, bounds=bounds)


def _pieces(text: Text, lines: int, split: Callable[[Text], Rows]) -> Iterator[tuple[Rows, int]]:
    """At least one, each ending with a row, and the number of lines up to that end."""
    assert text.scratch
    start, size = text.start, text.scratch.block_bytes
    while True:
        window = text.data[start : min(start + size, text.stop)].tobytes()
        is_last = start + size >= text.stop
        cut, unclosed = len(window) if is_last else _last_line_end(window, len(window) - 1), None
        while cut or (is_last and not unclosed):
            piece = Text(padded(np.frombuffer(window, np.uint8, cut)), 0, cut + 1, lines_before=lines)
            try:
                rows = split(piece)
                break
            except UnclosedQuotation as error:
                if is_last:
                    raise
                # The cut fell inside a quoted cell, so that row goes to the next piece.
                cut, unclosed = _last_line_end(window, error.position), error
        else:
            size *= 2
            if size > _LONGEST_ROW_BYTES and unclosed:
                raise unclosed
            check_limit(size, _LONGEST_ROW_BYTES, "bytes in a row")
            continue
        lines += count_lines(text.data[start:], cut)
        yield rows, lines
        if is_last:
            return
        start, size = start + cut, text.scratch.block_bytes


def _last_line_end(window: bytes, stop: int) -> int:
    """The position after the last line that ends before `stop`, or 0. It never parts CR from LF."""
    feed = window.rfind(b"\n", 0, stop)
    end = max(feed, window.rfind(b"\r", feed + 1, stop)) + 1
    return end + (end > feed + 1 and window[end] == LINE_FEED)
