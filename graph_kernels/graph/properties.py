"""The types of properties, as callers name them."""

import pyarrow as pa

_TYPE_NAMES = {
    "integer": pa.types.is_integer,
    "real": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "timestamp": pa.types.is_timestamp,
    "list": pa.types.is_nested,
}


def property_type(kind: pa.DataType) -> str:
    return next((name for name, matches in _TYPE_NAMES.items() if matches(kind)), "text")
