"""Arrow columns of any type, and lists of Python values, as the few types that properties have."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from graph_kernels.errors import CodedError, quoted

_TEXT = pa.large_string()
_TIMESTAMP = pa.timestamp("us", "UTC")


def as_property(column: pa.Array) -> pa.Array:
    """What fits no other type becomes text."""
    kind = column.type
    with suppress(pa.ArrowInvalid, OverflowError, ValueError):
        if pa.types.is_boolean(kind):
            return column
        if pa.types.is_integer(kind):
            return column.cast(pa.int64())
        if pa.types.is_floating(kind):
            reals = column.cast(pa.float64())
            return pc.if_else(pc.is_nan(reals), None, reals)
        if pa.types.is_decimal(kind):
            return column.cast(pa.decimal128(38, min(max(kind.scale, 0), 38)))
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            wanted = pa.date32() if pa.types.is_date(kind) else _TIMESTAMP
            times = pc.cast(column, options=pc.CastOptions(wanted, allow_time_truncate=True))
            # Python must be able to show them.
            pc.min_max(times).as_py()
            return times
        if is_list(kind) and not pa.types.is_nested(kind.value_type):
            lists = column.cast(pa.large_list(kind.value_type))
            offsets = pa.array(lists.offsets.to_numpy())
            return pa.LargeListArray.from_arrays(offsets, as_property(lists.values), mask=lists.is_null())
    return as_text(column)


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def as_text(column: pa.Array) -> pa.Array:
    """A whole real is written as an integer, since pandas turns ids into reals in a column with gaps."""
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    try:
        return column.cast(_TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return _spelled(column.to_pylist())


def spelled_out(column: pa.Array) -> pa.Array:
    """As text from which the same values are read."""
    if pa.types.is_decimal(column.type):
        # Arrow would write small ones with an exponent.
        return pa.array([None if value is None else f"{value:f}" for value in column.to_pylist()], _TEXT)
    return _spelled(column.to_pylist()) if pa.types.is_nested(column.type) else column.cast(_TEXT)


def refuse_characters(texts: pa.Array, pattern: str, format_name: str) -> None:
    if len(unfit := texts.filter(pc.match_substring_regex(texts, pattern))):
        message = f"{format_name} cannot hold a character in {quoted(unfit[0].as_py())}. Use json or parquet."
        raise CodedError("UNSUPPORTED_FORMAT", message)


def column_of(values: Sequence[Any]) -> pa.Array:
    """From values such as JSON has. A column that mixes their kinds is text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        kinds = {type(item) for value in values if value for item in value} - {type(None)}
    if (len(kinds) <= 1 and kinds.isdisjoint((list, dict))) or kinds == {int, float}:
        with suppress(pa.ArrowException, OverflowError):
            column = pa.array(values)
            if isinstance(column, pa.Array):
                return column.cast(_TEXT) if column.type == pa.string() else column
    return _spelled(values)


def _spelled(values: Sequence[Any]) -> pa.Array:
    return pa.array(
        [value if value is None or type(value) is str else _json(value) for value in values], _TEXT
    )


def _json(value: Any) -> str:
    return (
        value.hex() if isinstance(value, bytes) else to_json(value, bytes_mode="hex", fallback=str).decode()
    )
