"""Numbers as people write them: with a decimal point or comma, and with or without grouped digits."""

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import quoted
from graph_kernels.formats.vocabulary import MISSING

_BLANKS = " \u00a0\u202f'"
_CURRENCIES = "$€£¥₹"
PROBED_CELLS = 20
_OTHER_MARK = {".": ",", ",": "."}
_MISSING = pa.array(sorted(MISSING))


class BadCell(Exception):
    """A cell that does not fit its column's type. `problem` completes a sentence about it."""

    def __init__(self, cells: pa.Array, fits: pa.Array, problem: str, *, ambiguous: bool = False) -> None:
        self.row: int = max(0, pc.index(fits, False).as_py())
        self.ambiguous = ambiguous
        super().__init__(f"{quoted(cells[self.row].as_py() or '')} {problem}")


def without_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), _MISSING), None, cells)


def require(cells: pa.Array, pattern: str, problem: str) -> None:
    fits = matches(cells, pattern)
    if fits.false_count:
        raise BadCell(cells, fits, problem)


def parse_reals(cells: pa.Array, decimal: str | None, delimiter: str) -> pa.Array:
    """Finite float64s, with nulls for missing values."""
    # Files with semicolons come from places where 1.500 may well be fifteen hundred.
    if decimal == "." or (decimal is None and delimiter != ";"):
        try:
            # A cast goes on to the end even when it fails, and failing is slow.
            cells[:1000].cast(pa.float64())
            if not pc.is_finite(reals := cells.cast(pa.float64())).false_count:
                return reals
        except pa.ArrowInvalid:
            pass
    reals = plain_numerals(without_missing(cells), decimal, delimiter).cast(pa.float64())
    if (finite := pc.is_finite(reals)).false_count:
        raise BadCell(cells, finite, "is too large a number")
    return reals


def plain_numerals(cells: pa.Array, decimal: str | None, delimiter: str) -> pa.Array:
    """The same numbers, ungrouped, with a decimal point and without a currency."""
    if sign := currency_of(cells):
        cells = pc.replace_substring_regex(cells, rf"^([-+]?)[{sign}]\pZ?|\pZ?[{sign}]$", r"\1")
    fits = {mark: matches(cells, _pattern(mark)) for mark in decimal or ".,"}
    marks = [mark for mark in fits if not fits[mark].false_count]
    if not marks:
        raise BadCell(cells, max(fits.values(), key=lambda mask: mask.true_count), "is not a number")
    if len(marks) > 1:
        unmarked = matches(cells, "[^.,]*" if delimiter == ";" else "[^,]*")
        if unmarked.false_count:
            problem = 'could have decimals or grouped thousands. Pass `decimal` as "." or ","'
            raise BadCell(cells, unmarked, problem, ambiguous=True)
    ungrouped = pc.replace_substring_regex(cells, f"^\\+|[{_OTHER_MARK[marks[0]]}{_BLANKS}]", "")
    return pc.replace_substring(ungrouped, ",", ".")


def currency_of(cells: pa.Array) -> str | None:
    """The sign that the first amounts have. Those in another currency then count as no numbers."""
    first = "".join(cells[:PROBED_CELLS].drop_null().to_pylist())
    return next((sign for sign in _CURRENCIES if sign in first), None)


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_BLANKS}]\d{{3}})+"
    return rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")
