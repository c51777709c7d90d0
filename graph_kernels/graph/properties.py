"""The types of properties, as callers name them."""

import pyarrow as pa

from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Columns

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


def find_property(properties: Columns, name: str, kind: str) -> pa.Array:
    if name not in properties:
        message = f"There is no {kind} property {quoted(name)}. The {kind}s have: {listed(properties)}."
        raise CodedError("INVALID_ARGUMENT", message)
    return properties[name]
