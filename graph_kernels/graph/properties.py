"""The types of properties, as callers name them."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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


def property_numbers(name: str, column: pa.Array) -> NDArray[np.float64]:
    """A row for each node, NaN where it has no value."""
    present = column.drop_null()
    is_list = pa.types.is_nested(column.type)
    values = present.flatten() if is_list else present
    widths = present.value_lengths().unique().to_pylist() if is_list else [1]
    if property_type(values.type) not in ("integer", "real", "decimal", "boolean") or len(widths) > 1:
        raise CodedError("INVALID_ARGUMENT", f"{quoted(name)} must hold numbers, or lists of one length.")
    numbers = np.full((len(column), max(widths, default=1)), np.nan)
    given = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    numbers[np.asarray(column.is_valid())] = given.reshape(len(present), numbers.shape[1])
    return numbers
