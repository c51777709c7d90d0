"""The properties that NPZ and `graph_data.v1` files hold beside their arrays."""

from typing import Any, Literal

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from graph_kernels.errors import CodedError
from graph_kernels.formats.options import ColumnType, Reading, ReadOptions
from graph_kernels.formats.properties import read_properties
from graph_kernels.formats.table import typed_table
from graph_kernels.graph.assembly import Parts

_TYPES = TypeAdapter(dict[Literal["node", "edge"], dict[str, ColumnType]])


def attach_properties(
    parts: Parts, given: dict[str, dict[str, pa.Array]], types: Any, options: ReadOptions, reading: Reading
) -> None:
    """`types` is the file's `property_types`, as JSON text or parsed."""
    try:
        stated = (
            _TYPES.validate_json(types) if isinstance(types, str) else _TYPES.validate_python(types or {})
        )
    except ValidationError:
        message = '`property_types` must look like {"node": {"born": "date"}, "edge": {}}.'
        raise CodedError("INVALID_GRAPH", message) from None
    for kind in ("node", "edge"):
        properties = {}
        # One at a time, so that names stay exactly as they are.
        for name, column in given[kind].items():
            table = typed_table([("_", column)], Reading(format=""), unit=kind.title(), spells_dates=True)
            asked = (options.column_types or {}).get(name) or stated.get(kind, {}).get(name)
            own = options.model_copy(update={"column_types": asked and {"_": asked}})
            try:
                if read := read_properties(table, [0], own, reading):
                    properties[name] = read["_"]
            except CodedError as error:
                raise error.within("the property", name) from None
        setattr(parts, f"{kind}_properties", properties)
