"""Dates and times as people write them. A time without an offset is taken as UTC."""

from bisect import bisect_left
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.formats.numbers import BadCell, require

_TIME = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z| UTC|[-+]\d\d(?::?\d\d)?)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.]([1-9]\d{3})"
_ORDERS = {True: r"\3-\2-\1", False: r"\3-\1-\2"}
# Towards ISO 8601: dashes, leading zeros, a time of day and an offset.
_TIDY_DATE = [
    (r"^(\d{4})[-/.](\d+)[-/.]", r"\1-\2-"),
    (r"^(\d{4})-(\d)-", r"\1-0\2-"),
    (r"^(.{8})(\d)($|[T ])", r"\10\2\3"),
]
_TIDY_TIME = [(r"^(.{10})$", r"\1T00:00"), (r"^(.{11})(\d:)", r"\10\2"), (r"^(.{11}[\d:.]+)( UTC)?$", r"\1Z")]


def parse_dates(cells: pa.Array, day_first: bool | None, *, with_time: bool) -> pa.Array:
    time = f"(?:{_TIME})?" if with_time else ""
    require(cells, f"(?:{_YEAR_FIRST}|{_YEAR_LAST}){time}", "is not a date such as 2024-01-31")
    orders = [_ORDERS[day_first]] if day_first is not None else [*_ORDERS.values()]
    spellings = [cells]
    if pc.match_substring_regex(cells, r"^\d\d?[-/.]").true_count:
        spellings = [pc.replace_substring_regex(cells, f"^{_YEAR_LAST}", order) for order in orders]
    if spellings[0].equals(spellings[-1]):
        del spellings[1:]
    readings = [dates for iso in spellings if (dates := _from_iso(iso, with_time)) is not None]
    if not readings:
        # A cast does not say where it failed.
        row = bisect_left(
            range(len(cells)), True, key=lambda last: _from_iso(spellings[0][: last + 1], with_time) is None
        )
        raise BadCell(cells, pa.array(np.arange(len(cells)) != row), "is an impossible date")
    if (same := pc.equal(readings[0], readings[-1])).false_count:
        raise BadCell(cells, same, "could have the day or the month first. Pass `day_first`", ambiguous=True)
    return readings[0]


def _from_iso(cells: pa.Array, with_time: bool) -> pa.Array | None:
    kind = pa.timestamp("us", "UTC") if with_time else pa.date32()
    # Well-formed cells need no tidying, and most files have only those.
    for steps in ([], _TIDY_DATE + _TIDY_TIME * with_time):
        for pattern, replacement in steps:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        for attempt in (kind, pa.timestamp("us")) if with_time else (kind,):
            with suppress(pa.ArrowInvalid, OverflowError, ValueError):
                cells[:100].cast(attempt)
                dates = cells.cast(attempt).cast(kind)
                # An offset can carry a time outside the years 1 to 9999, which Python cannot show.
                pc.min_max(dates).as_py()
                return dates
    return None
