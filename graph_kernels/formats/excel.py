"""Excel workbooks. A sheet is read as its CSV would be, but with numbers and dates as they are stored."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.formats.limits import MAX_COLUMNS, MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, check_limit
from graph_kernels.formats.source import Source

_CELL_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_CELL_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""")


class Workbook:
    def __init__(self, source: Source) -> None:
        self._source = source
        with _as_coded_errors():
            # Looking for merged cells takes a second pass over a sheet.
            self._has_merged = source.content[:2].tobytes() != b"PK" or _survey(source)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(source.content.data))
            self._all = {name.strip().casefold(): name for name in self._book.sheet_names}
            self._sheets = {
                sheet.name: self._book.get_sheet_by_name(sheet.name, load_merged_cells=self._has_merged)
                for sheet in self._book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            }
        self.names = [name for name, sheet in self._sheets.items() if sheet.height]
        if not self.names:
            raise CodedError("INVALID_FILE", "There are no rows: the workbook is empty.")

    def named(self, *wanted: str) -> str | None:
        return next((self._all[name] for name in wanted if name in self._all), None)

    def choose(self, asked: str | None, *usual_names: str) -> str:
        name = self.named(asked.strip().casefold()) if asked else self.named(*usual_names)
        # A sheet of one column is a cover or a note.
        tables = [name for name in self.names if self._sheets[name].width > 1] or self.names
        if name or (not asked and len(tables) == 1):
            return name or tables[0]
        problem = f"There is no sheet {quoted(asked)}" if asked else "The workbook has several sheets"
        message = f"{problem}. Pass `sheet` as one of {listed(self.names)}."
        raise CodedError("INVALID_ARGUMENT" if asked else "AMBIGUOUS_FILE", message)

    def sheet(self, name: str) -> Source:
        """As delimited text, with each row on the line of its number."""
        options, reading = self._source.options, self._source.reading
        with _as_coded_errors():
            sheet = self._sheets.get(name) or self._book.get_sheet_by_name(name, load_merged_cells=True)
            rows: list[Any] = sheet.to_python(skip_empty_area=True, preserve_errors=True)
        top, left = sheet.start or (0, 0)
        # A cell that is merged downwards belongs to each of its rows.
        for (first, column), (last, _) in (self._has_merged and sheet.merged_cell_ranges) or ():
            if first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
        buffer = io.StringIO()
        buffer.write("\n" * top)
        mark = options.decimal or "."
        csv.writer(buffer, delimiter="\t").writerows([_spell(cell, mark) for cell in row] for row in rows)
        reading.sheet = name
        options = options.model_copy(update={"delimiter": "\t", "encoding": None})
        return Source(np.frombuffer(buffer.getvalue().encode(), np.uint8), options, reading)


def _spell(cell: Any, decimal_mark: str) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e18 else repr(cell).replace(".", decimal_mark)
    return cell.value if type(cell) is CellError else cell


def _survey(source: Source) -> bool:
    """Checks the size, and tells whether any cells are merged.

    A sheet is held as a full rectangle, so one far cell in a tiny file could ask for all the memory.
    """
    with zipfile.ZipFile(source.stream()) as archive:
        members = archive.infolist()
        check_limit(sum(member.file_size for member in members), MAX_UNPACKED_BYTES, "unpacked bytes")
        sheets = [xml for xml in map(archive.read, members) if b"sheetData" in xml]
    if sum(map(_most_cells, sheets)) > MAX_SHEET_CELLS:
        check_limit(
            sum(map(_count_cells, sheets)), MAX_SHEET_CELLS, "cells (rows times columns) in a workbook"
        )
    return any(b"mergeCell" in xml for xml in sheets)


def _most_cells(xml: bytes) -> float:
    """A bound from the lengths of the cells' addresses, which is far quicker to find than the count."""
    text = pa.scalar(xml, pa.large_binary())
    for letters, columns, digits in ((1, 26, 5), (2, 702, 4), (1, 26, 6)):
        longer = rf"""[\s\v]r[\s\v]*=[\s\v]*["']([A-Za-z]{{{letters + 1},}}\d|[A-Za-z]*\d{{{digits + 1}}})"""
        if not pc.match_substring_regex(text, longer).as_py():
            return float(columns * 10**digits)
    return math.inf


def _count_cells(xml: bytes) -> int:
    # Cells that have only a style take no room.
    xml = re.sub(rb"<(c|row) [^<>]*/>", b"", xml)
    width = max(map(_column_number, set(_CELL_COLUMN.findall(xml))), default=1)
    check_limit(width, MAX_COLUMNS, "columns")
    return width * max(map(int, set(_CELL_ROW.findall(xml))), default=0)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:4])))


@contextmanager
def _as_coded_errors() -> Iterator[None]:
    try:
        yield
    except (CodedError, KeyboardInterrupt, SystemExit):
        raise
    # A panic in the library is no Exception.
    except BaseException as error:
        message = (
            f"This is not a whole Excel workbook, or it has a password ({quoted(str(error))}). "
            "Save it again as .xlsx or CSV."
        )
        raise CodedError("INVALID_FILE", message) from None
