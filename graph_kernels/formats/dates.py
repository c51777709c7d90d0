"""Dates and times as people write them. A time without an offset is taken as UTC."""

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.formats.numbers import BadCell, require

_TIME = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z| UTC|[-+]\d\d(?::?\d\d)?)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"


def parse_dates(cells: pa.Array, day_first: bool | None, *, with_time: bool) -> pa.Array:
    time = f"(?:{_TIME})?" if with_time else ""
    require(cells, f"(?:{_YEAR_FIRST}|{_YEAR_LAST}){time}", "is not a date such as 2024-01-31")
    readings = []
    for order in (
        [r"\3-\2-\1", r"\3-\1-\2"] if day_first is None else [r"\3-\2-\1" if day_first else r"\3-\1-\2"]
    ):
        iso = pc.replace_substring_regex(cells, f"^{_YEAR_LAST}", order)
        try:
            readings.append(_from_iso(iso, with_time))
        except pa.ArrowInvalid as error:
            failure = error
        if iso.equals(cells):
            break
    if not readings:
        impossible = str(failure).split("'")[1:2] or [""]
        raise BadCell(
            cells, cells.is_null(), f"starts a column with an impossible date, read as {impossible[0]}"
        )
    if (same := pc.equal(readings[0], readings[-1])).false_count:
        problem = "could have the day or the month first. Pass `day_first`"
        raise BadCell(cells, same, problem, ambiguous=True)
    return readings[0]


def _from_iso(cells: pa.Array, with_time: bool) -> pa.Array:
    """Takes the year first, with any of the separators and without leading zeros."""
    for pattern, replacement in (
        (r"^(\d{4})[/.](\d+)[/.]", r"\1-\2-"),
        (r"^(\d{4})-(\d)-", r"\1-0\2-"),
        (r"^(.{8})(\d)($|[T ])", r"\10\2\3"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    if pc.starts_with(cells, "0000").true_count:
        raise pa.ArrowInvalid("'year 0'")
    if not with_time:
        return cells.cast(pa.date32())
    for pattern, replacement in (
        (r"^(.{10})$", r"\1T00:00"),
        (r"^(.{11})(\d:)", r"\10\2"),
        (r"^(.{11}[\d:.]+)( UTC)?$", r"\1Z"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells.cast(pa.timestamp("us", "UTC"))
