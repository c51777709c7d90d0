"""Rows whose cells have types already, behind the same face as rows of text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Floats, Indices, Integers, Mask
from graph_kernels.formats.columns import as_text
from graph_kernels.formats.rows import SAMPLE_CELL_BYTES, SAMPLE_ROWS, SkippableRows


@dataclass(frozen=True, eq=False)
class TypedRows(SkippableRows):
    columns: list[pa.Array]
    # Each row's place in the file, from 1.
    numbers: Integers
    unit: str = "Row"
    # Whether the format has no type for dates, so that they stand in it as text.
    spells_dates: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, kept: Mask) -> Self:
        columns = [column.filter(kept) for column in self.columns]
        return replace(self, columns=columns, numbers=self.numbers[kept])

    def line(self, row: int) -> int:
        return int(self.numbers[row])

    @cached_property
    def sample(self) -> list[list[str]]:
        texts = (as_text(column[:SAMPLE_ROWS]).fill_null("") for column in self.columns)
        cells = (pc.utf8_slice_codeunits(text, 0, SAMPLE_CELL_BYTES).to_pylist() for text in texts)
        return [*map(list, zip(*cells, strict=True))]

    def strings(self, column: int) -> pa.Array:
        return as_text(self.columns[column]).fill_null("")

    def numbers_in(self, column: int) -> Floats | None:
        """None unless every row has a finite one."""
        values = self.columns[column]
        if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)) or values.null_count:
            return None
        numbers = np.asarray(values, np.float64)
        return numbers if np.isfinite(numbers).all() else None

    def is_filled(self, column: int) -> Mask:
        return np.asarray(pc.not_equal(self.names(column), ""))

    def is_left_off(self, column: int) -> Mask:
        return np.asarray(self.columns[column].is_null())

    def encode(self, *columns: int) -> tuple[pa.Array, Indices]:
        """The distinct texts of these columns, and each row's indices into them."""
        arrays = [self.columns[column] for column in columns]
        if not all(
            pa.types.is_integer(a.type) and a.type == arrays[0].type and not a.null_count for a in arrays
        ):
            arrays = [*map(self.names, columns)]
        by_row = np.arange(len(self) * len(columns)).reshape(len(columns), -1).T.ravel()
        encoded = pa.concat_arrays(arrays).take(by_row).dictionary_encode()
        return as_text(encoded.dictionary), encoded.indices.to_numpy().view(np.uint32).reshape(
            -1, len(columns)
        )

    def names(self, column: int) -> pa.Array:
        """NaN among reals is a gap, and no name."""
        values = self.columns[column]
        if pa.types.is_floating(values.type):
            values = pc.if_else(values.is_null(nan_is_null=True), None, values)
        return as_text(values).fill_null("")
