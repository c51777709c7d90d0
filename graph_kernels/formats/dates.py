"""Dates and times as people write them. A time without an offset is taken as UTC."""

from bisect import bisect_left
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.formats.numbers import BadCell, matches, require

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
_MONTHS = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? "
    "aug(?:ust)? sep(?:t|tember)? oct(?:ober)? nov(?:ember)? dec(?:ember)?"
)
_NAMED_MONTHS = [
    (r"(?i)^([a-z]{3,9})\.? (\d\d?),? (\d{4})", r"\2 \1 \3"),
    *(
        (rf"(?i)^(\d\d?)[-. ]+{name}[-.,\s]+(\d{{4}}),?", rf"\2-{number}-\1")
        for number, name in enumerate(_MONTHS.split(), 1)
    ),
]
_TWELVE_HOURS = [
    (r"(?i) 12(:[\d:.]+\pZ?[ap]m)$", r" 0\1"),
    *((rf"(?i) 0?{hour}(:[\d:.]+)\pZ?pm$", rf" {hour + 12}\1") for hour in range(12)),
    (r"(?i)(:\d[\d.]+)\pZ?am$", r"\1"),
]
# Each is a sign that some cell needs the steps, and the steps.
_RESPELLINGS = [
    (r"(?i)^(\d\d?[-. ]+[a-z]{3,9}[-.,\s]+|[a-z]{3,9}\.? \d\d?,? )\d{4}", _NAMED_MONTHS),
    (r"(?i):\d[\d.]+\pZ?[ap]m$", _TWELVE_HOURS),
    (r":\d\d\.\d{7}", [(r"(:\d\d\.\d{6})\d+", r"\1")]),
]
SHORT_YEAR = r"^\d\d?[-/.]\d\d?[-/.]\d\d\b"
# The century is chosen as POSIX does.
_SHORT_YEARS = [
    (
        SHORT_YEAR,
        [
            (r"^(\d\d?[-/.]\d\d?[-/.])(69|[7-9]\d)\b", r"\119\2"),
            (r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\120\2"),
        ],
    )
]


def parse_dates(cells: pa.Array, day_first: bool | None, *, with_time: bool) -> pa.Array:
    time = f"(?:{_TIME})?" if with_time else ""
    usual = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}){time}"
    if matches(cells, usual).false_count:
        cells = _as_usual(cells, day_first)
        require(cells, usual, "is not a date such as 2024-01-31 (a year of two digits needs `day_first`)")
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


def _as_usual(cells: pa.Array, day_first: bool | None) -> pa.Array:
    """Without months' names, twelve-hour clocks, short years, or digits below a microsecond."""
    for sign, steps in _RESPELLINGS + _SHORT_YEARS * (day_first is not None):
        if pc.match_substring_regex(cells, sign).true_count:
            for pattern, replacement in steps:
                cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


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
