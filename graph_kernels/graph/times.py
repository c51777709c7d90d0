"""An edge property as times that compare and add exactly."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.errors import CodedError, quoted
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import find_property, property_type

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_DAY = 86_400
_LONGEST_SPAN = 2**63 - 1


class Times(NamedTuple):
    values: np.ndarray
    # For each edge, the latest time that is within the span of its own.
    deadlines: np.ndarray
    is_known: np.ndarray


def edge_times(graph: Graph, name: str, span: float | None) -> Times:
    """`span` is in days for dates and timestamps, and otherwise in the property's own unit."""
    column = _column(graph, name)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type) and span is not None:
        span = round(min(span * _SECONDS_PER_DAY * _TICKS_PER_SECOND[column.type.unit], _LONGEST_SPAN))
    if pa.types.is_timestamp(column.type) or pa.types.is_signed_integer(column.type):
        values = column.cast(pa.int64()).fill_null(0).to_numpy()
        ticks = _LONGEST_SPAN if span is None else min(math.floor(span), _LONGEST_SPAN)
        latest = np.full(len(values), _LONGEST_SPAN) if span is None else values
        deadlines = np.minimum(latest, _LONGEST_SPAN - ticks) + ticks
        return Times(values, deadlines, column.is_valid().to_numpy(zero_copy_only=False))
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    with np.errstate(over="ignore", invalid="ignore"):
        return Times(values, values + (np.inf if span is None else span), np.isfinite(values))


def _column(graph: Graph, name: str) -> pa.Array:
    column = find_property(graph.edge_properties, name, "edge")
    if (kind := property_type(column.type)) in ("text", "boolean", "list"):
        raise CodedError(
            "INVALID_ARGUMENT",
            f"The property {quoted(name)} is {kind}, and a time is a date, a timestamp or a number. "
            "Give it such a type with `column_types` when loading.",
        )
    return column
